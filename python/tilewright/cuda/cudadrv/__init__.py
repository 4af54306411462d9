"""Where Numba keeps the class of its arrays, for programs that import it from there."""

from tilewright.cuda.cudadrv import devicearray

__all__ = ["devicearray"]
