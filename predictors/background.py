"""The hand-over between a model's cheap per-sample half and its costly learner.

A model requests work at sample n and collects it at sample n + K, with K fixed, so the outcome does not depend on
where or how fast the work ran. A bench run swaps in a `Background` that lives in another process.
"""

from typing import Protocol

from predictors.numerics import Array, one_thread


class Learner(Protocol):
    """Shares no state with its model: all that it knows arrives in blocks, in order."""

    def learn(self, block: Array) -> Array: ...


class Background:
    """Runs the learner on the spot, as files, `--fast` runs and replays do."""

    def __init__(self, learner: Learner) -> None:
        self.learner = learner
        self._result: Array | None = None

    def request(self, block: Array) -> None:
        """Hand over a flat block. The caller may reuse its buffer afterwards."""
        with one_thread():
            self._result = self.learner.learn(block.copy())

    def collect(self) -> Array | None:
        """The flat result of the last request, asked for once. None means that it came late and is lost."""
        return self._result
