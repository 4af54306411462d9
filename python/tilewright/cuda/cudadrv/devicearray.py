"""As `numba.cuda.cudadrv.devicearray`."""

from tilewright.cuda._device_array import DeviceNDArray

__all__ = ["DeviceNDArray"]
