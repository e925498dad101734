import shutil
import subprocess

import pytest

from dakit.ops import native
from tests.ops.test_native import ROOT, linux_only, python


@pytest.mark.slow
@linux_only
@pytest.mark.skipif(not shutil.which("g++"), reason="needs g++")
def test_the_layers_are_clean_under_the_sanitisers(tmp_path):
    for name in ("csrc", "dakit", "plugins", "tests/nn"):
        shutil.copytree(ROOT / name, tmp_path / name, ignore=shutil.ignore_patterns("*.so", "__pycache__"))
    for name in ("setup.py", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, tmp_path)
    for source in (tmp_path / "csrc/cpu").glob("*.cpp"):
        if source.name != "module.cpp":  # the loss kernels have their own test
            source.unlink()
    flags = "-O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all"
    python("setup.py", "build_ext", "-i", cwd=tmp_path, CXX="g++", CXXFLAGS=flags, DAKIT_REQUIRE_CPP="1")
    runtimes = [f"-print-file-name={name}" for name in ("libasan.so", "libstdc++.so")]
    chosen = f"({' or '.join(native.supported())} or test_fused_sequential) and not compiles"
    files = ("tests/nn/test_convolution.py", "tests/nn/test_fused_sequential.py")
    output = python(
        *("-m", "pytest", *files, "-q", "-x", "--capture=no", "-k", chosen),
        cwd=tmp_path,
        LD_PRELOAD=" ".join(subprocess.check_output(["g++", flag], text=True).strip() for flag in runtimes),
        ASAN_OPTIONS="detect_leaks=0",
    )
    assert " passed" in output
    assert "skipped" not in output
