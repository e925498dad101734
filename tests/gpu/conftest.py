from tests.ops.cuda.conftest import device, driver, emulator, gpu, nvrtc  # noqa: F401
