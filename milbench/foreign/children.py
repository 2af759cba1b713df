"""Starts a foreign process: a program of its own, or a fork of a Python that has imported the learner."""

import json
import os
import socket
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import psutil

from milbench.foreign.system import descendants, kill_each
from milbench.foreign.usage import ForeignError

CAN_FORK = sys.platform == "linux"
"""macOS can too, but not safely once its own libraries are loaded."""
_BOOT = "import sys; sys.path.insert(0, sys.argv[1]); from milbench_guest.serving import main; main()"


@dataclass(frozen=True)
class Launch:
    """How to start a program."""

    command: Sequence[str]
    folder: Path
    variables: Mapping[str, str]

    @classmethod
    def of_python(cls, python: str, target: str, folder: Path, variables: dict[str, str]) -> "Launch":
        variables = {"PYTHONHASHSEED": "0"} | variables
        return cls([python, "-u", "-c", _BOOT, str(Path(__file__).parent), target], folder, variables)

    def run(self, *arguments: str, **streams: object) -> "subprocess.Popen[bytes]":
        try:
            command = [*self.command, *arguments]
            process: subprocess.Popen[bytes] = subprocess.Popen(  # type: ignore[call-overload]
                command, cwd=self.folder, env=self.variables, **streams
            )
        except OSError as error:
            raise ForeignError(f"{self.command[0]} cannot be started in {self.folder}: {error}") from None
        return process


class Child:
    """A process that lives for one fit, with pipes to its standard input, output and error."""

    def __init__(self, pid: int, stdin: IO[bytes], stdout: IO[bytes], stderr: IO[bytes]) -> None:
        self.process, self.stdin, self.stdout, self.stderr = psutil.Process(pid), stdin, stdout, stderr

    def has_ended(self) -> bool:
        try:
            return self.process.status() == psutil.STATUS_ZOMBIE
        except psutil.Error:
            return True

    def end(self) -> int | None:
        """Kill it and all that it started. Returns its exit code, which is negative for a signal."""
        kill_each([*descendants(self.process.pid), self.process])
        with suppress(OSError):
            self.stdin.close()
        return self._exit_code()

    def _exit_code(self) -> int | None:
        raise NotImplementedError


class Started(Child):
    def __init__(self, launch: Launch) -> None:
        pipe = subprocess.PIPE
        self._popen = started = launch.run(stdin=pipe, stdout=pipe, stderr=pipe)
        assert started.stdin and started.stdout and started.stderr
        super().__init__(started.pid, started.stdin, started.stdout, started.stderr)

    def _exit_code(self) -> int:
        return self._popen.wait()


class Forked(Child):
    """Its server kills it once the `lifeline` closes, and so also when this process is killed."""

    def __init__(self, pid: int, lifeline: socket.socket, *streams: IO[bytes]) -> None:
        super().__init__(pid, *streams)
        self._lifeline = lifeline

    def _exit_code(self) -> int | None:
        with self._lifeline, suppress(OSError, ValueError):
            self._lifeline.shutdown(socket.SHUT_WR)
            return int(self._lifeline.recv(16))
        return None


class ForkServer:
    """A Python that has imported the learner, and has never fitted it. It ends when this process does."""

    def __init__(self, launch: Launch) -> None:
        self.control, theirs = socket.socketpair()
        with theirs:
            descriptor = theirs.fileno()
            self.process = launch.run(str(descriptor), stdin=subprocess.DEVNULL, pass_fds=[descriptor])
        self.late_imports: list[str] = []
        """Libraries that a fork went on to import, and that the next should find loaded."""

    def fork(self, variables: Mapping[str, str]) -> Forked | None:
        """None if the server has ended, as it does when its import fails or its code has been edited."""
        lifeline, their_lifeline = socket.socketpair()
        (their_in, stdin), (stdout, their_out), (stderr, their_err) = os.pipe(), os.pipe(), os.pipe()
        theirs = [their_lifeline.detach(), their_in, their_out, their_err]
        streams = os.fdopen(stdin, "wb"), os.fdopen(stdout, "rb"), os.fdopen(stderr, "rb")
        order, self.late_imports = {"imports": self.late_imports, "variables": dict(variables)}, []
        try:
            try:
                socket.send_fds(self.control, [b"f"], theirs)
            finally:
                for descriptor in theirs:
                    os.close(descriptor)
            lifeline.sendall(json.dumps(order).encode() + b"\n")
            return Forked(int(lifeline.recv(16)), lifeline, *streams)
        except (OSError, ValueError):
            for opened in (lifeline, self.control, *streams):
                opened.close()
            self.process.kill()
            self.process.wait()
            return None


_servers: dict[tuple[str, ...], ForkServer] = {}


def start_python(launch: Launch) -> tuple[Child, list[str]]:
    """A process in its state after import, and the list to which its later imports are to be added."""
    key = (*launch.command, str(launch.folder))
    while CAN_FORK:
        is_new = key not in _servers
        server = _servers[key] = ForkServer(launch) if is_new else _servers[key]
        if child := server.fork(launch.variables):
            return child, server.late_imports
        del _servers[key]
        if is_new:
            break  # The import fails. A process of its own will say how.
    return Started(launch), []
