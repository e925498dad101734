"""Offers a `MockDriver` to the real cuda-bindings as libcuda, so that their own conversions are tested.

A process can load only one libcuda, so this is for a subprocess.
"""

import ctypes
from ctypes import CFUNCTYPE, POINTER, c_char_p, c_int, c_uint, c_void_p

from tests.ops.cuda.emulation import build

# The bindings fetch every other function through this one.
SOURCE = """
extern "C" {
void* (*find)(const char*);
int cuGetProcAddress_v2(const char* name, void** function, int, unsigned long long, int* status) {
    *function = find(name);
    if (status) *status = !*function;
    return 0;
}
}
"""

# From cuda.h: the result, which C takes as a leading pointer, and then the other arguments.
SIGNATURES = {
    "cuInit": (None, c_uint),
    "cuDeviceGet": (c_int, c_int),
    "cuDeviceGetAttribute": (c_int, c_int, c_int),
    "cuDevicePrimaryCtxRetain": (c_void_p, c_int),
    "cuCtxGetCurrent": (c_void_p,),
    "cuCtxPushCurrent": (None, c_void_p),
    "cuCtxPopCurrent": (c_void_p,),
    "cuModuleLoadData": (c_void_p, c_void_p),
    "cuModuleGetFunction": (c_void_p, c_void_p, c_char_p),
    "cuLaunchKernel": (None, c_void_p, *[c_uint] * 7, c_void_p, c_void_p, c_void_p),
}

_alive = []


def _cubin_at(address):
    """An ELF image says how long it is: its two tables of headers come last."""
    header = ctypes.string_at(address, 64)
    field = lambda start, size: int.from_bytes(header[start : start + size], "little")  # noqa: E731
    ends = field(32, 8) + field(54, 2) * field(56, 2), field(40, 8) + field(58, 2) * field(60, 2)
    return ctypes.string_at(address, max(ends))


def _in_c(method, result, *types):
    if result is None:
        return CFUNCTYPE(c_int, *types)(lambda *arguments: int(method(*arguments)[0]))

    def function(pointer, *arguments):
        status, value = method(*arguments)
        pointer[0] = value or 0
        return int(status)

    return CFUNCTYPE(c_int, POINTER(result), *types)(function)


def serve_natively(driver):
    methods = {name: getattr(driver, name) for name in SIGNATURES}
    methods["cuModuleLoadData"] = lambda address: driver.cuModuleLoadData(_cubin_at(address))
    functions = {name: _in_c(methods[name], *types) for name, types in SIGNATURES.items()}

    @CFUNCTYPE(c_int, c_void_p, POINTER(c_int))
    def is_capturing(stream, pointer):
        status, pointer[0] = driver.cuStreamIsCapturing(stream)
        return int(status)

    functions["cuStreamIsCapturing"] = is_capturing
    find = CFUNCTYPE(c_void_p, c_char_p)(
        lambda name: ctypes.cast(functions.get(name.decode()), c_void_p).value
    )
    library = build.shared_library(SOURCE, ["-Wl,-soname,libcuda.so.1"])
    c_void_p.in_dll(library, "find").value = ctypes.cast(find, c_void_p).value
    _alive.append((library, find))
