"""The extension's part of this package, which _native.pyi describes."""

from tilewright._native.cuda import *  # noqa: F403
