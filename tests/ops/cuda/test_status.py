"""First contact with a GPU: the check, and one warning and the right answer whatever fails."""

import json
import sys
import warnings

import pytest
import torch

from dakit import ops
from dakit.ops import cuda
from dakit.ops.cuda import compiler, selfcheck, status
from tests.ops.cuda.emulation import build
from tests.ops.cuda.workloads import OPS, assert_right, inputs

pytestmark = [pytest.mark.cuda_emulated, pytest.mark.filterwarnings("error::RuntimeWarning")]
CPU = torch.device("cpu")


def assert_falls_back(reason, first="mmd"):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for op in (OPS[first], *OPS.values()):
            assert_right(op, inputs())
    (warning,) = caught
    assert reason in str(warning.message)
    report = cuda._describe(CPU)
    assert not report["available"]
    assert reason in report["reason"]


@pytest.mark.parametrize("dtype", compiler.DTYPES, ids=str)
def test_the_checks_pass_and_reach_every_kernel(driver, dtype):
    assert all(status.status_of(CPU).ready(op, dtype) for op in selfcheck.CHECKS)
    launched = {launch.name.rpartition("_")[0] for launch in driver.launches}
    assert launched == {name for name, _, _ in build.kernels()}


def test_an_op_is_checked_before_its_first_use_and_only_then(driver):
    counts = []
    for dtype in (torch.float32, torch.float32, torch.float16):
        driver.launches.clear()
        ops.entropy_weights(torch.zeros(3, 2, dtype=dtype))
        counts.append(len(driver.launches))
    assert counts == [3, 1, 3]
    assert len(driver.modules) == 2


def test_the_checks_ignore_the_callers_modes_and_keep_its_random_state(driver):
    before = torch.get_rng_state()
    with torch.inference_mode(), torch.autocast("cpu"), torch.device("meta"):
        report = cuda._describe(CPU)
    assert json.loads(json.dumps(report))["checked"] == list(OPS)
    assert (report["available"], report["target"]) == (True, "sm_90")
    assert torch.equal(torch.get_rng_state(), before)


def test_a_gpu_newer_than_nvrtc_runs_from_ptx(driver):
    driver.capability = 99, 0
    assert_right(OPS["entropy_weights"], inputs())
    assert driver.launches


def test_float64_goes_to_torch_without_a_warning(driver):
    for op in OPS.values():
        assert op(*inputs(dtype=torch.float64)).dtype is torch.float64
    assert not driver.launches


@pytest.mark.parametrize(
    ("call", "error"),
    [
        ("cuInit", "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH"),
        ("cuDevicePrimaryCtxRetain", "CUDA_ERROR_UNKNOWN"),
        ("cuModuleLoadData", "CUDA_ERROR_NO_BINARY_FOR_GPU"),
        ("cuModuleGetFunction", "CUDA_ERROR_NOT_FOUND"),
        ("cuLaunchKernel", "CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES"),
    ],
)
def test_a_driver_error_falls_back(driver, call, error):
    setattr(driver, call, lambda *arguments: (getattr(driver.CUresult, error), None))
    assert_falls_back(error)
    assert driver.contexts == []


def test_missing_bindings_fall_back_and_name_the_cure(driver, monkeypatch):
    monkeypatch.setitem(sys.modules, "cuda.bindings.nvrtc", None)
    assert_falls_back('pip install ".[cuda]"')


def test_a_missing_library_falls_back(driver, nvrtc, monkeypatch):
    def missing():
        raise RuntimeError("Failure finding libnvrtc")

    monkeypatch.setattr(nvrtc, "nvrtcGetSupportedArchs", missing)
    assert_falls_back("libnvrtc")


def test_a_source_that_does_not_compile_falls_back(driver, monkeypatch, tmp_path):
    (tmp_path / "mmd_rows.cu").write_text("not C++")
    monkeypatch.setattr(compiler, "SOURCES", tmp_path)
    assert_falls_back("NVRTC_ERROR_COMPILATION")


@pytest.mark.parametrize("op", OPS)
def test_a_kernel_that_gives_a_wrong_answer_falls_back(driver, op):
    driver.cuLaunchKernel = lambda *arguments: (0,)
    assert_falls_back(f"{op} in float32 failed its check", op)


@pytest.mark.parametrize("op", ["linear_mmd", "trace_ratio", "entropy_weights"])
def test_a_failure_between_forward_and_backward_keeps_the_gradient_right(driver, op):
    x, y, labels = inputs()
    value = OPS[op](x.requires_grad_(), y, labels)
    driver.launch_status = driver.CUresult.CUDA_ERROR_INVALID_VALUE
    with pytest.warns(RuntimeWarning, match="cuLaunchKernel gave CUDA_ERROR_INVALID_VALUE"):
        value.sum().backward()
    assert_right(OPS[op], (x, y, labels), (value.detach(), x.grad))


def test_running_out_of_memory_is_the_callers_error_and_turns_nothing_off(driver, monkeypatch):
    def full(*arguments):
        raise torch.OutOfMemoryError("full")

    with monkeypatch.context() as patch, pytest.raises(torch.OutOfMemoryError):
        patch.setattr(selfcheck, "check", full)
        ops.entropy_weights(torch.zeros(3, 2))
    assert status.status_of(CPU).ready("entropy_weights", torch.float32)


@pytest.mark.parametrize("op", OPS)
def test_a_graph_capture_gets_torch_until_the_op_has_been_checked_outside_one(driver, op):
    for capturing, launches in ((True, False), (False, True), (True, True)):
        driver.capturing = capturing
        driver.launches.clear()
        assert_right(OPS[op], inputs())
        assert bool(driver.launches) == launches


def test_backward_after_a_late_check_reads_the_state_that_torch_made(driver):
    x, y, labels = inputs()
    driver.capturing = True
    value = OPS["trace_ratio"](x.requires_grad_(), y, labels)
    driver.capturing = False
    value.backward()
    assert_right(OPS["trace_ratio"], (x, y, labels), (value.detach(), x.grad))


@pytest.mark.skipif(torch.cuda.is_available(), reason="for a machine with no GPU")
def test_with_no_gpu_the_state_says_why_and_nothing_warns():
    assert ops.backend("cuda") == ops.backend("cuda:1") == "torch"
    report = ops.describe()["cuda"]
    assert not report["available"]
    assert "CUDA" in report["reason"]
