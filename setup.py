"""Builds csrc/cpu once for each instruction set. If that fails, the install goes on without the C++.

Environment: CXX, CXXFLAGS and MAX_JOBS as usual; DAKIT_BUILD=avx512,avx2 builds only those sets;
DAKIT_REQUIRE_CPP=1 makes a failed build an error.
"""

import os
import platform
import shlex
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.command.build_py import build_py

ROOT = Path(__file__).parent.resolve()
SOURCES = sorted(path.relative_to(ROOT).as_posix() for path in (ROOT / "csrc/cpu").rglob("*.cpp"))
FLAGS = "-std=c++17 -O3 -fPIC -fvisibility=hidden -fno-math-errno -ffp-contract=fast -Wall -Wno-psabi"

# The flags match what torch requires before it reports the same capability, which the loader relies on.
INSTRUCTION_SETS = {"portable": ""}
if platform.machine().lower() in ("x86_64", "amd64"):
    INSTRUCTION_SETS["avx2"] = "-mavx2 -mfma -mtune=skylake"
    INSTRUCTION_SETS["avx512"] = "-mfma -mavx512f -mavx512bw -mavx512dq -mavx512vl -mtune=skylake-avx512"


def escape(text: object) -> str:
    return str(text).replace("$", "$$").replace(" ", "$ ").replace(":", "$:")


class NinjaBuild(build_ext):
    def run(self) -> None:
        try:
            self.compile_all()
        except (ImportError, OSError, subprocess.CalledProcessError) as error:
            if os.environ.get("DAKIT_REQUIRE_CPP"):
                raise
            self.warn(f"The C++ kernels were not built, so dakit will use its slower torch back end: {error}")
            self.extensions = []
        else:
            super().run()

    def build_extensions(self) -> None:
        for extension in self.extensions:
            target = Path(self.get_ext_fullpath(extension.name))
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(Path(self.build_temp, extension.name), target)

    def compile_all(self) -> None:
        import ninja
        import pybind11

        folder = Path(self.build_temp)
        folder.mkdir(parents=True, exist_ok=True)
        compiler = shlex.split(os.environ.get("CXX") or "c++")
        probe = [*compiler, "-fopenmp", "-x", "c++", "-", "-o", str(folder / "openmp-probe")]
        threaded = subprocess.run(probe, input=b"int main() {}", capture_output=True).returncode == 0
        command = [*compiler, *FLAGS.split(), "-fopenmp" if threaded else "-Wno-unknown-pragmas"]
        command += shlex.split(os.environ.get("CXXFLAGS", ""))
        includes = ["-I", str(ROOT / "csrc/cpu"), "-isystem", pybind11.get_include()]
        includes += ["-isystem", sysconfig.get_path("include")]
        link = "-undefined dynamic_lookup" if sys.platform == "darwin" else ""
        lines = [
            f"cxx = {escape(shlex.join(command))}",
            "rule compile",
            f"  command = $cxx {escape(shlex.join(includes))} $flags -MMD -MF $out.d -c $in -o $out",
            "  depfile = $out.d",
            "  deps = gcc",
            "  description = Compile $out",
            "rule link",
            f"  command = $cxx -shared {link} $in -o $out",
            "  description = Link $out",
        ]
        for extension in self.extensions:
            name = extension.name.rpartition("._")[2]
            objects = [escape(f"{name}/{source}.o") for source in SOURCES]
            for source, target in zip(SOURCES, objects, strict=True):
                lines.append(f"build {target}: compile {escape(ROOT / source)}")
                lines.append(f"  flags = {INSTRUCTION_SETS[name]} -DDAKIT_MODULE=_{name}")
            lines.append(f"build {extension.name}: link {' '.join(objects)}")
        (folder / "build.ninja").write_text("\n".join(lines) + "\n", encoding="utf-8")
        program = shutil.which("ninja", path=ninja.BIN_DIR) or "ninja"
        jobs = os.environ.get("MAX_JOBS") or os.cpu_count() or 1
        subprocess.run([program, "-C", str(folder), f"-j{jobs}"], check=True)


class WithCudaSources(build_py):
    """The CUDA kernels ship as source, to be compiled on first use."""

    def run(self) -> None:
        super().run()
        if not self.editable_mode:
            self.copy_tree(str(ROOT / "csrc/cuda"), str(Path(self.build_lib, "dakit/ops/cuda/sources")))


wanted = os.environ.get("DAKIT_BUILD", ",".join(INSTRUCTION_SETS)).split(",")
setup(
    ext_modules=[Extension(f"dakit.ops._{name}", SOURCES) for name in INSTRUCTION_SETS if name in wanted],
    cmdclass={"build_ext": NinjaBuild, "build_py": WithCudaSources},
)
