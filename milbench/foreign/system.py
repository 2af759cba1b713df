"""What the operating system knows of a process, be it a worker or a foreign one."""

import ctypes
import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from io import FileIO
from typing import NamedTuple

import psutil

MB = 2**20
_MACOS = ctypes.CDLL(None) if sys.platform == "darwin" else None
_STATUS = re.compile(rb"VmHWM:\s+(\d+).*?VmRSS:\s+(\d+).*?RssAnon:\s+(\d+)", re.DOTALL)


def descendants(pid: int) -> list[psutil.Process]:
    try:
        return psutil.Process(pid).children(recursive=True)
    except psutil.Error:
        return []


def kill_each(processes: Iterable[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.Error):
            process.kill()


def queued_seconds(pid: int | str = "self") -> float:
    """How long its main thread has waited for a free core, which only Linux reports."""
    try:
        with FileIO(f"/proc/{pid}/schedstat") as file:
            _, queued_ns, _ = file.read(100).split()
    except OSError:
        return 0.0
    return int(queued_ns) / 1e9


class _MacUsage(ctypes.Structure):
    """`rusage_info_v0` of macOS's <sys/resource.h>."""

    _fields_ = (
        ("uuid", ctypes.c_uint8 * 16),
        ("times_and_sizes", ctypes.c_uint64 * 7),
        ("phys_footprint", ctypes.c_uint64),
        ("start_and_exit", ctypes.c_uint64 * 2),
    )


def private_mb(process: psutil.Process) -> float:
    """The memory that it holds. Mapped files, which processes share, do not count."""
    if _MACOS is not None:  # psutil has no figure there that leaves mapped files out.
        usage = _MacUsage()
        _MACOS.proc_pid_rusage(process.pid, 0, ctypes.pointer(usage))
        return float(usage.phys_footprint) / MB
    try:
        memory = process.memory_info()
    except psutil.Error:
        return 0.0
    return float(getattr(memory, "private", memory.rss - getattr(memory, "shared", 0))) / MB


class LinuxMemory(NamedTuple):
    private_mb: float
    given_back_mb: float
    """How much more it held at its peak."""


def linux_memory(pid: int | str = "self") -> LinuxMemory | None:
    """None on other systems, which record no peak."""
    with suppress(OSError), FileIO(f"/proc/{pid}/status") as file:
        if found := _STATUS.search(file.readall()):
            peak, resident, private = (int(kilobytes) / 1024 for kilobytes in found.groups())
            return LinuxMemory(private, peak - resident)
    return None


def forget_peak(pid: int | str = "self") -> None:
    with suppress(OSError), FileIO(f"/proc/{pid}/clear_refs", "w") as file:
        file.write(b"5")
