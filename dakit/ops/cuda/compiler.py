"""CUDA source -> a loadable image, through NVRTC and a cache on disk that processes share."""

import hashlib
import os
import uuid
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

import torch

DTYPES = {torch.float32: "float32", torch.float16: "float16", torch.bfloat16: "bfloat16"}

# A wheel carries a copy of csrc/cuda.
_PACKAGED = Path(__file__).with_name("sources")
SOURCES = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parents[3] / "csrc" / "cuda"

_DIGEST_BYTES = hashlib.sha256().digest_size


class CudaError(RuntimeError):
    """The kernels could not be compiled, loaded or launched, or gave a wrong result."""


def bindings(name: str) -> Any:
    """The "driver" or "nvrtc" module of cuda-bindings."""
    try:
        return import_module(f"cuda.bindings.{name}")
    except ImportError as error:
        raise CudaError('cuda-bindings is missing; install dakit with `pip install ".[cuda]"`') from error


def call(function: Any, *arguments: Any) -> Any:
    """The result of a function of cuda-bindings, which returns a status and then any results."""
    status, *results = function(*arguments)
    if status:
        raise CudaError(f"{function.__name__} gave {status.name}")
    return results[0] if len(results) == 1 else results


def version() -> str:
    return "{}.{}".format(*call(bindings("nvrtc").nvrtcVersion))


def architecture(capability: int) -> str:
    """NVRTC's target for a GPU (90 for 9.0): its own, or else older PTX for the driver to finish."""
    known = [number for number in call(bindings("nvrtc").nvrtcGetSupportedArchs) if number <= capability]
    if not known:
        raise CudaError(f"NVRTC {version()} cannot compile for a GPU as old as sm_{capability}")
    return f"sm_{capability}" if capability in known else f"compute_{max(known)}"


def _options(dtype: torch.dtype, target: str) -> list[str]:
    # Flushing subnormal numbers makes exp2f one instruction.
    return [f"--gpu-architecture={target}", f"-DSCALAR={DTYPES[dtype]}", "--std=c++17", "--ftz=true"]


def _headers() -> dict[bytes, bytes]:
    return {path.name.encode(): path.read_bytes() for path in sorted(SOURCES.glob("*.cuh"))}


def _output(program: Any, kind: str) -> bytes:
    nvrtc = bindings("nvrtc")
    buffer = bytearray(call(getattr(nvrtc, f"nvrtcGet{kind}Size"), program))
    call(getattr(nvrtc, f"nvrtcGet{kind}"), program, buffer)
    return bytes(buffer)


def compile_source(file: str, dtype: torch.dtype, target: str, *extra_options: str) -> tuple[bytes, str]:
    """The image of one .cu file for inputs of `dtype`, and the compiler's log."""
    nvrtc, headers, source = bindings("nvrtc"), _headers(), (SOURCES / file).read_bytes()
    options = [option.encode() for option in (*_options(dtype, target), *extra_options)]
    program = call(
        nvrtc.nvrtcCreateProgram, source, file.encode(), len(headers), list(headers.values()), list(headers)
    )
    try:
        (status,) = nvrtc.nvrtcCompileProgram(program, len(options), options)
        log = _output(program, "ProgramLog").decode(errors="replace").rstrip("\0\n")
        if status:
            raise CudaError(f"NVRTC gave {status.name} for {file}: {log}")
        return _output(program, "CUBIN" if target.startswith("sm_") else "PTX"), log
    finally:
        nvrtc.nvrtcDestroyProgram(program)


def cache_folder() -> Path:
    # Under torch's own cache, because the ops depend on nothing but torch.
    return Path(os.environ.get("DAKIT_KERNEL_CACHE") or Path(torch.hub.get_dir()) / "dakit-kernels")


def image(file: str, dtype: torch.dtype, target: str) -> bytes:
    """`compile_source`'s image, from the cache if it is there.

    Processes need no lock: an entry appears whole or not at all. The driver trusts what it is given, so an
    entry starts with a digest, and a damaged one is compiled again.
    """
    recipe = version(), _options(dtype, target), (SOURCES / file).read_bytes(), _headers()
    path = cache_folder() / f"{hashlib.sha256(repr(recipe).encode()).hexdigest()[:32]}.bin"
    with suppress(OSError):
        entry = path.read_bytes()
        if hashlib.sha256(entry[_DIGEST_BYTES:]).digest() == entry[:_DIGEST_BYTES]:
            return entry[_DIGEST_BYTES:]
    compiled = compile_source(file, dtype, target)[0]
    draft = path.with_suffix(f".{uuid.uuid4().hex}")
    with suppress(OSError):  # A cache that cannot be written only costs time.
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(hashlib.sha256(compiled).digest() + compiled)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    return compiled
