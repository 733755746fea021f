"""Whether the CPU flushes subnormal numbers to zero.

On Linux, a library that was built with -ffast-math turns that on as it loads, for all code in its thread.
"""

from __future__ import annotations

import ctypes
import sys
from collections.abc import Iterator
from contextlib import contextmanager

DEFAULT_ENVIRONMENT = ctypes.c_void_p(-1)  # This is FE_DFL_ENV of glibc and musl.
ENVIRONMENT_BYTES = 128  # No platform's fenv_t is larger.


def is_flushing() -> bool:
    return sys.float_info.min / 2 == 0


@contextmanager
def keeping_subnormals() -> Iterator[None]:
    """The block starts in the default mode, and whatever it sets is undone."""
    if sys.platform != "linux":
        yield
        return
    libm, saved = ctypes.CDLL(None), ctypes.create_string_buffer(ENVIRONMENT_BYTES)
    libm.fegetenv(saved)
    libm.fesetenv(DEFAULT_ENVIRONMENT)
    try:
        yield
    finally:
        libm.fesetenv(saved)
