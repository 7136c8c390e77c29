"""The terminal's view of a run. It draws from its own thread, so a stalled terminal holds nothing up."""

import threading

from rich.console import Console
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

_LOG_EVERY_S = 10.0


class Progress:
    def __init__(self, duration_s: float) -> None:
        self._console, self._duration_s = Console(stderr=True, markup=False, highlight=False), duration_s
        self._time_s, self._text = 0.0, "starting"
        self._notes: list[str] = []
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._draw, daemon=True)
        self._thread.start()

    def show(self, time_s: float, state: str, compensation_pct: float | None) -> None:
        self._time_s = min(max(time_s, 0.0), self._duration_s)
        figure = "" if compensation_pct is None else f"  compensation {compensation_pct:.1f} %"
        self._text = f"{state}  {self._time_s:.0f} of {self._duration_s:.0f} s{figure}"

    def tell(self, note: str) -> None:
        self._notes.append(note)

    def close(self) -> None:
        self._done.set()
        self._thread.join(1.0)

    def _draw(self) -> None:
        waited_s, done = 0.0, False
        with Live(console=self._console, auto_refresh=False, transient=True) as live:
            while not done:
                done, waited_s = self._done.wait(0.25), waited_s + 0.25
                while self._notes:
                    self._console.print(self._notes.pop(0), soft_wrap=True)
                if self._console.is_terminal:
                    row = Table.grid(padding=(0, 2))
                    row.add_row(ProgressBar(self._duration_s, self._time_s, width=30), Text(self._text))
                    live.update(row, refresh=True)
                elif waited_s % _LOG_EVERY_S == 0:
                    self._console.print(self._text)
