"""The protocol: a line of JSON to a foreign process, and a marked line of JSON back."""

import json
import os
import queue
import signal
import sys
import threading
import time
import weakref
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from milbench.foreign.children import Child
from milbench.foreign.meter import Meter
from milbench.foreign.system import queued_seconds
from milbench.foreign.usage import USED, Failure, ForeignError

MARK = b"@milbench "
_POLL_SECONDS = 0.02
_PIECE = 1 << 16


class Session:
    """One foreign process, which ends with this object. What it prints goes to this process's stderr."""

    def __init__(
        self, child: Child, name: str, folder: Path, memory_mb: float, late_imports: list[str] | None = None
    ) -> None:
        """`late_imports` is given for milbench's own Python guest, which answers every exception itself."""
        self._child, self._name, self._folder = child, name, folder
        self._memory_mb, self._late_imports = memory_mb, late_imports
        self._meter: Meter | None = None
        self.versions: dict[str, str] = {}
        self.default_grid: dict[str, Any] = {}
        self._replies: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._printed: deque[str] = deque(maxlen=40)
        self._readers = [
            threading.Thread(target=_read, args=(stream, replies, self._printed), daemon=True)
            for stream, replies in ((child.stdout, self._replies), (child.stderr, None))
        ]
        for reader in self._readers:
            reader.start()
        self.close = weakref.finalize(self, _end, child, self._readers, os.getpid())

    @contextmanager
    def closed_on_failure(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self.close()
            raise

    def start(self, **request: Any) -> None:
        """The first request. The process's time and memory up to its answer are not the learner's."""
        self.default_grid = self.ask("start", **request).get("default_grid") or {}
        self._meter = Meter(self._child.process)

    def work(self, action: str, **request: Any) -> dict[str, Any]:
        """A request whose time is the learner's."""
        meter, pid = self._meter, self._child.process.pid
        assert meter is not None
        queued, processor, wall = queued_seconds(pid), meter.processor_seconds(), time.perf_counter()
        reply = self.ask(action, **request)
        wall = float(reply.get("seconds", time.perf_counter() - wall))
        processor = float(reply.get("cpu_seconds", meter.processor_seconds() - processor))
        USED.seconds += max(wall - (queued_seconds(pid) - queued), min(processor, wall))
        USED.cpu_seconds += processor
        return reply

    def ask(self, action: str, **request: Any) -> dict[str, Any]:
        if not self.close.alive:
            raise ForeignError(f"The process of {self._name} has ended. Fit it again.")
        with self.closed_on_failure():
            with suppress(OSError):  # If it has ended, the wait finds out how.
                self._child.stdin.write(json.dumps({"action": action} | request).encode() + b"\n")
                self._child.stdin.flush()
            reply = self._parsed(self._wait(action), action)
        self._note_code(reply)
        if reply.get("error"):
            status: Failure = "memory" if reply.get("status") == "memory" else "error"
            raise ForeignError(str(reply["error"]).strip(), status, str(reply.get("traceback", "")))
        return reply

    def _wait(self, action: str) -> bytes:
        while True:
            try:
                line = self._replies.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                line = b""
            self._watch_memory()
            if line:
                return line
            if self._child.has_ended():
                raise self._ending(action)
            if line is None:  # Its output has closed. Either it is about to end, or it can never answer.
                deadline = time.monotonic() + 5
                while time.monotonic() < deadline and not self._child.has_ended():
                    time.sleep(_POLL_SECONDS / 4)
                raise self._ending(action)

    def _watch_memory(self) -> None:
        added = self._meter.added_mb() if self._meter else 0.0
        USED.peak_mb = max(USED.peak_mb, added)
        if added > self._memory_mb:
            raise ForeignError(f"{self._name} took more than the limit of {self._memory_mb:g} MB.", "memory")

    def _ending(self, action: str) -> ForeignError:
        code = self.close()
        printed = "".join(self._printed)[-20_000:]
        last_words = " ".join(" ".join(printed.strip().splitlines()[-3:]).split())[-500:]
        if code is not None and code < 0:
            how = f"was killed by signal {-code} ({signal.strsignal(-code)})"
        else:
            how = f"ended with exit code {code}"
        message = f'{self._name} {how} before it answered "{action}".'
        if last_words:
            message += f" It last printed: {last_words}"
        # Most interpreters end with 1 at an error that nothing caught.
        is_error = code == 1 and self._late_imports is None
        return ForeignError(message, "error" if is_error else "crash", printed)

    def _parsed(self, line: bytes, action: str) -> dict[str, Any]:
        try:
            reply = json.loads(line)
        except ValueError:
            reply = None
        if not isinstance(reply, dict) and reply != []:  # R writes an empty list for an empty object.
            raise ForeignError(
                f'{self._name} answered "{action}" with {line[:80]!r}. An answer is "{MARK.decode()}" and a '
                "JSON object, on one line."
            )
        return dict(reply)

    def _note_code(self, reply: Mapping[str, Any]) -> None:
        if files := as_list(reply.get("files")):
            USED.files |= {os.path.join(self._folder, file) for file in files}  # noqa: PTH118  # thousands
        self.versions |= {str(name): str(version) for name, version in (reply.get("versions") or {}).items()}
        if self._late_imports is not None:
            self._late_imports += reply.get("imports", ())


def as_list(value: Any) -> list[Any]:
    """R writes a list of one as that one value."""
    return value if isinstance(value, list) else [] if value is None else [value]


def _read(stream: IO[bytes], replies: "queue.SimpleQueue[bytes | None] | None", printed: deque[str]) -> None:
    with stream:
        while piece := stream.readline(_PIECE):
            if replies is not None and MARK in piece:  # It may follow a print that did not end its line.
                piece, _, reply = piece.partition(MARK)
                replies.put(reply if reply.endswith(b"\n") else reply + stream.readline() + b"\n")
            if piece:
                printed.append(piece.decode(errors="replace"))
                with suppress(OSError, ValueError):
                    sys.stderr.write(printed[-1])
    if replies is not None:
        replies.put(None)


def _end(child: Child, readers: list[threading.Thread], owner: int) -> int | None:
    if os.getpid() != owner:  # A fork of this process leaves the original's child alone.
        return None
    code = child.end()
    for reader in readers:
        if reader is not threading.current_thread():
            reader.join(timeout=1)
    return code
