"""A stand-in for the CUDA driver, which takes NVRTC's real images and runs the kernels' emulated builds.

It refuses what the driver's documentation says is refused. Its methods have the signatures of
`cuda.bindings.driver`.
"""

import ctypes
import threading
from collections import namedtuple

from cuda.bindings.driver import CUdevice_attribute, CUresult

from tests.ops.cuda.emulation import build

OK = CUresult.CUDA_SUCCESS
_ONE_AT_A_TIME = threading.Lock()  # The shim's state is global.
Launched = namedtuple("Launched", "name grid context stream")


class Launch(ctypes.Structure):
    """As in shim.h."""

    _fields_ = [
        ("grid", ctypes.c_uint * 3),
        ("threads", ctypes.c_uint),
        ("arguments", ctypes.c_void_p),
        ("reverse", ctypes.c_int),
        ("skipped_line", ctypes.c_int),
        ("skipped_file", ctypes.c_char_p),
    ]


def constant(kind, name):
    """A kernel's "size" of fields or "threads" in a block."""
    return ctypes.c_int.in_dll(build.emulated(name.rpartition("_")[2]), f"{kind}_{name}").value


class MockDriver:
    CUdevice_attribute, CUresult = CUdevice_attribute, CUresult

    def __init__(self, capability=(9, 0), processors=4):
        self.capability, self.processors = capability, processors
        self.reverse, self.skipped_barrier = False, ("", 0)
        self.stream, self.capturing, self.launch_status = 0x5EED, False, OK
        self.modules, self.functions, self.launches = [], [], []
        self._thread = threading.local()

    @property
    def contexts(self):
        """This thread's stack. Device k's primary context is 100 + k."""
        return self._thread.__dict__.setdefault("contexts", [])

    def cuInit(self, flags):
        return (CUresult.CUDA_ERROR_INVALID_VALUE if flags else OK,)

    def cuDeviceGet(self, ordinal):
        return OK, ordinal

    def cuDeviceGetAttribute(self, attribute, device):
        return OK, {75: self.capability[0], 76: self.capability[1], 16: self.processors}[int(attribute)]

    def cuDevicePrimaryCtxRetain(self, device):
        return OK, 100 + device

    def cuCtxGetCurrent(self):
        return OK, self.contexts[-1] if self.contexts else 0

    def cuCtxPushCurrent(self, context):
        self.contexts.append(context)
        return (OK,)

    def cuCtxPopCurrent(self):
        return OK, self.contexts.pop()

    def cuStreamIsCapturing(self, stream):
        return OK, int(self.capturing and stream == self.stream)

    def cuModuleLoadData(self, image):
        if not self.contexts:
            return CUresult.CUDA_ERROR_INVALID_CONTEXT, None
        if not image.startswith(b"\x7fELF") and not (b".target sm_" in image and image.endswith(b"\0")):
            return CUresult.CUDA_ERROR_INVALID_IMAGE, None
        self.modules.append((image, self.contexts[-1]))
        return OK, len(self.modules)

    def cuModuleGetFunction(self, module, name):
        image, context = self.modules[module - 1]
        if b"\0%s\0" % name not in image and b".entry %s(" % name not in image:
            return CUresult.CUDA_ERROR_NOT_FOUND, None
        self.functions.append((name.decode(), context))
        return OK, len(self.functions)

    def cuLaunchKernel(self, function, x, y, z, threads, block_y, block_z, shared, stream, arguments, extra):
        name, context = self.functions[function - 1]
        if self.contexts[-1:] != [context]:
            return (CUresult.CUDA_ERROR_INVALID_HANDLE,)
        fits = 0 < x < 2**31 and 0 < y < 2**16 and 0 < z < 2**16
        if not fits or (threads, block_y, block_z) != (constant("threads", name), 1, 1) or shared or extra:
            return (CUresult.CUDA_ERROR_INVALID_VALUE,)
        if self.launch_status:
            return (self.launch_status,)
        self.launches.append(Launched(name, (x, y, z), context, stream))
        run = getattr(build.emulated(name.rpartition("_")[2]), f"run_{name}")
        run.restype = ctypes.c_bool
        file, line = self.skipped_barrier
        launch = Launch((x, y, z), threads, arguments, self.reverse, line, file.encode())
        with _ONE_AT_A_TIME:
            return (OK if run(ctypes.byref(launch)) else CUresult.CUDA_ERROR_LAUNCH_FAILED,)
