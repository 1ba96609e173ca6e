"""Have a process that runs for days give freed memory back to the system. Only glibc needs telling."""

import ctypes
import platform

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def keep_large_blocks_apart() -> None:
    """Segments and pictures would go in the heap, where those of many videos leave 100 MB of holes."""
    if _GLIBC:
        _GLIBC.mallopt(_M_MMAP_THRESHOLD, 256 << 10)
        _GLIBC.mallopt(_M_TRIM_THRESHOLD, 8 << 20)


def release_free_memory() -> None:
    """The heap shrinks by itself only at its end. This takes about 10 ms."""
    if _GLIBC:
        _GLIBC.malloc_trim(0)
