"""What a run tells its record and its watchers, besides numbers."""

from typing import Any, NamedTuple


class Event(NamedTuple):
    time_s: float  # on the rig's clock
    kind: str
    text: str
    values: dict[str, Any] | None = None
