"""Builds csrc/cuda for the CPU, through shim.h. Builds are kept in build/ until a source changes."""

import ctypes
import functools
import hashlib
import os
import re
import shlex
import subprocess
from pathlib import Path

from dakit.ops.cuda import compiler

HERE = Path(__file__).parent
ROOT = HERE.parents[3]
BUILDS = ROOT / "build" / "cuda-emulation"
SOURCES = compiler.SOURCES  # taken now, since some tests point the compiler elsewhere
CXX = shlex.split(os.environ.get("CXX") or "c++")
# A fortified longjmp refuses to change stacks.
FLAGS = "-std=c++17 -O2 -fno-strict-aliasing -U_FORTIFY_SOURCE -Wno-unknown-pragmas -Wl,-Bsymbolic"


def kernels():
    """Each kernel's name, file and threads in a block (as C++)."""
    return [
        (name, path.name, threads)
        for path in sorted(SOURCES.glob("*.cu"))
        for name, threads in re.findall(r"^KERNEL\((\w+), (\w+)", path.read_text("utf-8"), re.MULTILINE)
    ]


def shared_library(source, flags, inputs=()):
    key = repr((source, CXX, flags, [path.read_bytes() for path in inputs]))
    target = BUILDS / f"{hashlib.sha256(key.encode()).hexdigest()[:16]}.so"
    if not target.exists():
        BUILDS.mkdir(parents=True, exist_ok=True)
        draft = target.with_suffix(f".{os.getpid()}")
        command = [*CXX, "-shared", "-fPIC", *flags, "-x", "c++", "-", "-o", draft]
        subprocess.run(command, input=source.encode(), check=True)
        draft.replace(target)
    return ctypes.CDLL(str(target))


@functools.cache
def emulated(dtype):
    """All the kernels for "float32", "float16" or "bfloat16". DAKIT_EMULATION_FLAGS adds sanitizers."""
    files = [HERE / "shim.h", *sorted(SOURCES.glob("*.cu*"))]
    lines = [f'#include "{path}"' for path in files]
    lines += [f"EXPORT({name}_{dtype}, {threads})" for name, _, threads in kernels()]
    flags = f"{FLAGS} -DSCALAR={dtype} {os.environ.get('DAKIT_EMULATION_FLAGS', '')}".split()
    return shared_library("\n".join(lines), flags, files)
