"""Helper processes that cannot outlive their parent or hold it up.

Messages are a kind and some bytes, over the child's standard streams. The child ends when its input does, which
also happens if the parent is killed. Ctrl-C does not reach it: the parent decides when it stops.
"""

import contextlib
import os
import queue
import signal
import struct
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from typing import IO, Self

Message = tuple[int, bytes]
_HEADER = struct.Struct("<BI")


def _read(stream: IO[bytes]) -> Iterator[Message]:
    while len(header := stream.read(_HEADER.size)) == _HEADER.size:
        kind, size = _HEADER.unpack(header)
        if len(payload := stream.read(size)) == size:
            yield kind, payload


def _write(stream: IO[bytes], kind: int, payload: bytes) -> None:
    stream.write(_HEADER.pack(kind, len(payload)) + payload)
    stream.flush()


class Child:
    """Runs `python -m module`. Its messages go to `on_message`, on another thread, or else wait for `receive`."""

    def __init__(
        self, module: str, on_message: Callable[[Message], None] | None = None, backlog: int = 1000, niceness: int = 0
    ) -> None:
        self._module, self._backlog = module, backlog
        self._outbox: queue.SimpleQueue[Message | None] = queue.SimpleQueue()
        self._inbox: queue.SimpleQueue[Message | None] = queue.SimpleQueue()
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", module],  # -P: a user's own `experiments` folder must not shadow ours
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"},
            process_group=0,
        )
        if niceness and hasattr(os, "setpriority"):
            os.setpriority(os.PRIO_PROCESS, self.pid, os.getpriority(os.PRIO_PROCESS, 0) + niceness)
        self._threads = [
            threading.Thread(target=self._feed, daemon=True),
            threading.Thread(target=self._listen, args=(on_message or self._inbox.put,), daemon=True),
        ]
        for thread in self._threads:
            thread.start()

    @property
    def pid(self) -> int:
        return self._process.pid

    @property
    def alive(self) -> bool:
        return self._threads[1].is_alive()

    @property
    def waiting(self) -> int:
        """Messages that the child has yet to take."""
        return self._outbox.qsize()

    @property
    def has_mail(self) -> bool:
        return not self._inbox.empty()

    def send(self, kind: int, payload: bytes = b"") -> bool:
        """Never blocks. False if the message was dropped, because the child is dead or too far behind."""
        if not self.alive or self.waiting >= self._backlog:
            return False
        self._outbox.put((kind, payload))
        return True

    def receive(self, timeout_s: float = 180.0) -> Message:
        """The default allows for a first start, which compiles."""
        with contextlib.suppress(queue.Empty):
            if message := self._inbox.get(timeout=timeout_s):
                return message
        raise ChildProcessError(f"the helper process {self._module} stopped answering")

    def close(self, patience_s: float = 2.0) -> None:
        self._outbox.put(None)
        try:
            self._process.wait(patience_s)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        for thread in self._threads:
            thread.join(1.0)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _feed(self) -> None:
        assert self._process.stdin
        with contextlib.suppress(OSError), self._process.stdin as stream:
            while message := self._outbox.get():
                _write(stream, *message)

    def _listen(self, deliver: Callable[[Message], None]) -> None:
        assert self._process.stdout
        with self._process.stdout as stream:
            for message in _read(stream):
                deliver(message)
        self._inbox.put(None)


class Parent:
    """The child's end. Iterating gives the parent's messages until it closes or dies."""

    def __init__(self) -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        # A stray print, in a user's predictor say, must not land among the messages.
        self._stream = os.fdopen(os.dup(1), "wb")
        os.dup2(2, 1)
        self._lock = threading.Lock()

    def __iter__(self) -> Iterator[Message]:
        return _read(sys.stdin.buffer)

    def send(self, kind: int, payload: bytes = b"") -> None:
        with self._lock, contextlib.suppress(OSError):
            _write(self._stream, kind, payload)
