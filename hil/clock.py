"""Ticks on absolute deadlines, with the event loop free between them."""

import asyncio
import selectors
import time
from collections.abc import Coroutine
from typing import Any, TypeVar

_SPIN_S = 200e-6  # the timer fires this early; a spin covers the rest, which no timer could
Result = TypeVar("Result")


def run_async(coroutine: Coroutine[Any, Any, Result]) -> Result:
    """On `select`, whose timeouts are in microseconds where epoll's round up to milliseconds.

    It is also the loop that aiomqtt needs on Windows.
    """
    with asyncio.Runner(loop_factory=lambda: asyncio.SelectorEventLoop(selectors.SelectSelector())) as runner:
        return runner.run(coroutine)


class Clock:
    def __init__(self, rate_hz: float) -> None:
        self._period_s, self._first_s, self._tick = 1 / rate_hz, time.perf_counter(), 0

    async def wait(self) -> tuple[float, int]:
        """The next deadline, once it has come, and how many were missed: those are skipped, never made up."""
        deadline_s = self._first_s + (self._tick + 1) * self._period_s
        await asyncio.sleep(deadline_s - _SPIN_S - time.perf_counter())
        while (now_s := time.perf_counter()) < deadline_s:
            pass
        missed = int((now_s - deadline_s) / self._period_s)
        self._tick += 1 + missed
        return self._first_s + self._tick * self._period_s, missed
