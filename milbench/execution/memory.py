"""Measures the memory that a fold adds. Mapped files, which workers share, do not count."""

import ctypes
import platform
import sys

import psutil

from milbench.foreign.system import MB, forget_peak, linux_memory, private_mb

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def unshared_mb(process: psutil.Process) -> float:
    """As `private_mb`, less what a fork still shares with its parent. This takes longer to find."""
    if sys.platform != "linux":
        return private_mb(process)
    try:
        return min(float(process.memory_full_info().uss) / MB, private_mb(process))
    except psutil.Error:
        return 0.0


def restart_peak(release: bool = True) -> float:
    """In a worker, between folds: forget the peak so far, and return the memory now held.

    Without `release`, the next fold may reuse freed memory, and so seem to need that much less.
    """
    if release and _GLIBC:
        _GLIBC.malloc_trim(0)
    forget_peak()
    return held_mb()


def held_mb() -> float:
    memory = linux_memory()
    return memory.private_mb if memory else private_mb(psutil.Process())


def peak_mb() -> float:
    """The most held since `restart_peak`. Only Linux records that; elsewhere the parent's samples do."""
    memory = linux_memory()
    return memory.private_mb + memory.given_back_mb if memory else private_mb(psutil.Process())
