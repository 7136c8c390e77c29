"""Predictors that watch a run without acting on it. They hang off the scribe, so they cost the loop nothing."""

import json
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack

import numpy as np

from hil.chain import CHANNEL_UNITS, IN_STEP, forecast_task
from hil.setup import Setup, label
from platform_driver.child import Child, Parent
from platform_driver.numerics import Array
from predictors.forecast import Predictor, Task, make_predictor

_SETUP, _SAMPLES, _READY, _FAILED, _DONE, _FIRST_SHADOW = range(6)


def shadow_task(setup: Setup) -> Task:
    """The loop's own horizon comes first."""
    assert setup.control
    task = forecast_task(setup)
    horizons_s = (round(float(np.mean(task.horizons_s)), 3), *setup.control.shadow_horizons_s)
    return Task(task.rate_hz, horizons_s, task.channels, task.seed)


class _Host(Child):
    def __init__(self, setup: Setup, specs: Sequence[str]) -> None:
        super().__init__(__name__, backlog=2000)
        self.names, self.unanswered = [label(spec) for spec in specs], 0
        self.send(_SETUP, json.dumps([setup.model_dump(mode="json"), specs]).encode())

    def close(self, patience_s: float = 0.0) -> None:
        super().close(patience_s)


class Shadows(ExitStack):
    """The built-in ones share a process; each of the others has its own, and can only bring itself down."""

    def __init__(self, setup: Setup) -> None:
        super().__init__()
        specs = setup.control.shadows if setup.control else ()
        built_in = [spec for spec in specs if spec.lower() in IN_STEP]
        others = [self.enter_context(_Host(setup, [spec])) for spec in specs if spec not in built_in]
        self._hosts = [*others, *([self.enter_context(_Host(setup, built_in))] if built_in else [])]
        self._width = 1 + 2 * len(shadow_task(setup).horizons_s) if specs else 0
        self.troubles: list[str] = []
        for host in others:
            kind, payload = host.receive()
            if kind == _FAILED:
                self.close()
                raise ValueError(f"control.shadows: {payload.decode()}")

    def feed(self, estimates: Array) -> None:
        usable = estimates[np.isfinite(estimates[:, :6]).all(axis=1), :6] * [1, *CHANNEL_UNITS]
        for host in self._hosts if len(usable) else ():
            host.unanswered += host.send(_SAMPLES, usable.tobytes())

    def collect(self, patience_s: float = 0.0) -> Iterator[tuple[str, Array]]:
        """Each shadow's new rows: the sample's time, its forecasts, their spreads. One that is too slow is dropped."""
        for host in list(self._hosts):
            deadline_s = time.monotonic() + patience_s
            try:
                while host.has_mail or (host.unanswered and patience_s):
                    kind, payload = host.receive(max(deadline_s - time.monotonic(), 0.001))
                    if kind == _DONE:
                        host.unanswered -= 1
                    elif kind == _FAILED:
                        self.troubles.append(payload.decode())
                    elif kind >= _FIRST_SHADOW:
                        yield host.names[kind - _FIRST_SHADOW], np.frombuffer(payload).reshape(-1, self._width)
            except ChildProcessError:
                self._hosts.remove(host)
                self.troubles.append(f"the shadow {', '.join(host.names)} stopped answering")


def _serve() -> None:
    parent = Parent(niceness=19)
    messages = iter(parent)
    data, specs = json.loads(next(messages)[1])
    task, shadows = shadow_task(Setup.model_validate(data)), dict[int, Predictor]()

    def fail(index: int, error: Exception) -> None:
        cause = error if isinstance(error, ValueError) else repr(error)
        parent.send(_FAILED, f"the shadow {label(specs[index])} failed: {cause}".encode())

    for index, spec in enumerate(specs):
        try:
            shadows[index] = make_predictor(spec, task)
        except Exception as error:
            fail(index, error)
    parent.send(_READY)
    for _, payload in messages:
        rows = np.frombuffer(payload).reshape(-1, 6)
        for index, shadow in list(shadows.items()):
            try:
                parent.send(_FIRST_SHADOW + index, np.column_stack([rows[:, 0], *shadow.run(rows[:, 1:])]).tobytes())
            except Exception as error:
                del shadows[index]
                fail(index, error)
        parent.send(_DONE)


if __name__ == "__main__":
    _serve()
