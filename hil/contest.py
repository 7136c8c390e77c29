"""The predictor in control and its shadows, each scored against the laser as a run goes."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from hil.chain import compensation_for
from hil.measure import Columns
from hil.record.blocks import TICK, Block
from hil.record.header import Header
from hil.scorecard import Scorecard
from hil.series import Series
from hil.setup import label
from hil.shadows import Shadows, shadow_task
from hil.telemetry.payloads import level

_TRUTH_KEPT_S = 30.0  # how far a shadow may fall behind and still be scored
_VIRTUAL_PATIENCE_S = 120.0


class Contest:
    def __init__(self, header: Header, shadows: Shadows) -> None:
        setup, window_s = header.setup, (header.settle_s, header.duration_s - header.ramp_s)
        self._shadows, self._patience_s, self._truth = shadows, 0.0 if header.live else _VIRTUAL_PATIENCE_S, Series(2)
        self._origin_s, self._acting, self._cards = 0.0, None, {}
        if setup.control:
            acting = label(setup.control.predictor)
            self._acting = Scorecard(acting, [round(compensation_for(setup).lead_s, 6)], window_s, acting=True)
            for name in map(label, setup.control.shadows):
                shown = f"{name}-shadow" if name.lower() == acting.lower() else name
                self._cards[name] = Scorecard(shown, shadow_task(setup).horizons_s, window_s, acting=False)

    def feed(self, block: Block, origin_s: float) -> None:
        self._origin_s = origin_s
        self._shadows.feed(block.rows["estimates"])
        ticks = block.rows["ticks"]
        if self._acting and len(block.rows["estimates"]) + ticks[:, TICK["gain"]].any():
            rows = ticks[:, [0, TICK["forecast_m"], TICK["spread_m"]]] - [origin_s, 0, 0]
            rows[ticks[:, TICK["fallback"]] > 0, 1:] = np.nan
            self._acting.extend(rows)

    def troubles(self) -> Iterator[str]:
        while self._shadows.troubles:
            yield self._shadows.troubles.pop(0)

    def judge(self, columns: Columns) -> Iterator[tuple[str, float, dict[str, Any]]]:
        """Topics, trial times and payloads."""
        self._truth.extend(
            np.column_stack([columns[name] for name in ("time_s", "laser_heave_m", "estimated_heave_sd_m")])
        )
        for name, rows in self._shadows.collect(self._patience_s):
            self._cards[name].extend(np.column_stack([rows[:, 0] - self._origin_s, rows[:, 1:]]))
        for card in self._all():
            yield from ((f"forecast/{level(card.name)}", *message) for message in card.mature(self._truth))
        self._truth.forget_before(columns["time_s"][-1] - _TRUTH_KEPT_S)

    def summary(self) -> dict[str, Any]:
        return {"predictors": [row for card in self._all() for row in card.figures()]}

    def _all(self) -> list[Scorecard]:
        return [self._acting, *self._cards.values()] if self._acting else []
