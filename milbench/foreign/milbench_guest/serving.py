"""Imports the learner, then answers requests: in this process, or in a fork of it for each fit."""

from __future__ import annotations

import array
import faulthandler
import gc
import importlib
import json
import os
import select
import signal
import socket
import sys
import traceback
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

from .code import CodeWatch
from .hosting import Host, resolve

MARK = "@milbench "


def main() -> None:
    """The arguments are this package's folder, the learner and, for a fork server, its socket."""
    _, target, *control = sys.argv[1:]
    sys.argv[:] = [target]
    sys.path[:2] = [str(Path.cwd())] + [entry for entry in sys.path[1:2] if entry]
    code = CodeWatch()
    if not control:
        answer_requests(target, code)
    try:
        resolve(target)
    except BaseException:
        os._exit(1)
    # Until now it would die with its parent's group. From here on, it has to stay and end its forks.
    os.setsid()
    serve_forks(socket.socket(fileno=int(control[0])), target, code)


def answer_requests(target: str, code: CodeWatch) -> NoReturn:
    # The learner's own reading and printing stay clear of the protocol.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    faulthandler.enable(2)
    host, pid = Host(target), os.getpid()
    for line in requests:
        try:
            reply = host.answer(json.loads(line))
        except BaseException as error:
            reply = _failure(error)
        if os.getpid() != pid:  # The learner has forked, and this is not the original.
            break
        replies.write(f"{MARK}{json.dumps({**reply, **code.unreported()}, default=_plain)}\n".encode())
        replies.flush()
    os._exit(0)


def _failure(error: BaseException) -> dict[str, Any]:
    kind = type(error).__name__
    out_of_memory = isinstance(error, MemoryError) or "OutOfMemory" in kind or "can't allocate" in str(error)
    return {
        "error": "".join(traceback.format_exception_only(type(error), error)),
        "traceback": traceback.format_exc(),
        "status": "memory" if out_of_memory else "error",
    }


def _plain(value: Any) -> Any:
    """Arrays and tensors as lists."""
    if not hasattr(value, "tolist") and hasattr(value, "numpy"):
        value = value.numpy()
    if hasattr(value, "tolist"):
        return value.tolist()
    return list(value) if isinstance(value, (range, set)) else repr(value)


def serve_forks(control: socket.socket, target: str, code: CodeWatch) -> NoReturn:
    """Each fork has a lifeline. When that closes, the fork is killed, and its exit code goes back."""
    forks: dict[socket.socket, int] = {}
    code.note_shared_code()
    while True:
        for ready in select.select([control, *forks], [], [])[0]:
            if ready is not control:
                _end_fork(ready, forks.pop(ready))
                continue
            descriptors = _received_descriptors(control)
            if not descriptors:
                for lifeline, pid in forks.items():
                    _end_fork(lifeline, pid)
                os._exit(0)
            lifeline, streams = socket.socket(fileno=descriptors[0]), descriptors[1:]
            pid = 0
            with suppress(OSError, ValueError):
                with lifeline.makefile("rb") as lines:
                    order = json.loads(lines.readline())
                if not code.was_edited():
                    _import_ahead(order["imports"], code)
                    pid = _fork(target, code, order["variables"], streams, [control, lifeline, *forks])
                    forks[lifeline] = pid
                    lifeline.sendall(str(pid).encode())
            for stream in streams:
                os.close(stream)
            if not pid:
                lifeline.close()


def _received_descriptors(control: socket.socket) -> list[int]:
    descriptors = array.array("i")
    with suppress(OSError):
        for _, _, data in control.recvmsg(1, socket.CMSG_SPACE(4 * descriptors.itemsize))[1]:
            descriptors.frombytes(data)
    return list(descriptors)


def _import_ahead(modules: list[str], code: CodeWatch) -> None:
    """Libraries import more in their first use, and every fork would pay for that again."""
    for module in modules:
        with suppress(Exception):
            importlib.import_module(module)
    if modules:
        code.note_shared_code()


def _fork(
    target: str, code: CodeWatch, variables: dict[str, str], streams: list[int], others: list[socket.socket]
) -> int:
    gc.freeze()  # Collections then leave the shared pages alone.
    pid = os.fork()
    if pid:
        return pid
    try:
        os.setsid()
        for other in others:
            other.close()
        for standard, stream in enumerate(streams):
            os.dup2(stream, standard)
            os.close(stream)
        for name in code.variables_at_start.keys() - variables.keys():
            os.environ.pop(name, None)
        os.environ.update({k: v for k, v in variables.items() if code.variables_at_start.get(k) != v})
        answer_requests(target, code)
    except BaseException:
        traceback.print_exc()
    os._exit(1)


def _end_fork(lifeline: socket.socket, pid: int) -> None:
    for kill in (os.kill, os.killpg):
        with suppress(OSError):
            kill(pid, signal.SIGKILL)
    status = os.waitpid(pid, 0)[1]
    exit_code = -os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)
    with lifeline, suppress(OSError):
        lifeline.sendall(str(exit_code).encode())
