"""`device` runs a test on the emulator and on a GPU. `driver` is a fresh mock, with no kernel checked yet."""

import shutil
import sys

import pytest
import torch

from dakit.ops.cuda import compiler, selfcheck, status
from tests.ops.cuda.emulation import build


@pytest.fixture
def nvrtc(monkeypatch):
    """NVRTC, with a cache that is kept between runs but is not the user's."""
    module = pytest.importorskip("cuda.bindings.nvrtc")
    monkeypatch.setenv("DAKIT_KERNEL_CACHE", str(build.BUILDS / "images"))
    return module


@pytest.fixture
def driver(nvrtc, monkeypatch):
    if sys.platform != "linux" or not shutil.which(build.CXX[0]):
        pytest.skip("the emulator needs Linux and a C++ compiler")
    from tests.ops.cuda.emulation.driver import MockDriver
    from tests.ops.cuda.emulation.install import install

    mock = MockDriver()
    install(monkeypatch, mock)
    return mock


@pytest.fixture
def emulator(driver):
    """The mock, with the kernels taken as checked, so that a test sees only its own launches."""
    own = status.status_of(torch.device("cpu"))
    own.checked.update((op, dtype) for op in selfcheck.CHECKS for dtype in compiler.DTYPES)
    yield driver
    assert own.reason is None, "the torch back end took over"


@pytest.fixture
def gpu():
    if status.why_no_gpu():
        pytest.skip(status.why_no_gpu())
    device = torch.device("cuda", torch.cuda.current_device())
    yield device
    assert status.status_of(device).reason is None, "the torch back end took over"


@pytest.fixture(
    params=[
        pytest.param("emulated", marks=pytest.mark.cuda_emulated),
        pytest.param("gpu", marks=pytest.mark.gpu),
    ]
)
def device(request):
    if request.param == "gpu":
        yield request.getfixturevalue("gpu")
    else:
        driver = request.getfixturevalue("emulator")
        driver.reverse = len(request.node.name) % 2
        yield torch.device("cpu")
        assert driver.launches, "no kernel ran"
