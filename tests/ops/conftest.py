import pytest
import torch

from dakit.ops import native


@pytest.fixture(params=["torch", *native.INSTRUCTION_SETS])
def cpu_backend(request, monkeypatch):
    """Each CPU back end in turn: the fallback, then every instruction set that was built and can run."""
    if request.param not in ("torch", *native.supported()):
        pytest.skip(f"this processor lacks {request.param}")
    monkeypatch.setenv("DAKIT_OPS", request.param)
    if request.param != "torch" and native.module() is None:
        pytest.skip(native.build().reason)
    return request.param


@pytest.fixture(params=[torch.float32, torch.float64], ids=["float32", "float64"])
def dtype(request):
    return request.param


@pytest.fixture
def set_threads():
    before = torch.get_num_threads()
    yield torch.set_num_threads
    torch.set_num_threads(before)


@pytest.fixture(autouse=True)
def seeded():
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        yield
