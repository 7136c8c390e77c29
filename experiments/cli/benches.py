"""What the commands that work on a bench file share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from platform_driver import Bench

BenchFile = Annotated[Path, typer.Option("--bench", help="The bench file.")]
Rate = Annotated[float, typer.Option("--rate", min=5, max=2000, help="The loop's rate in Hz, as in your trials.")]


def changed_bench(path: Path | None, sets: list[str] | None) -> "Bench":
    """A key of `--set` may start with `bench.`, as it does for a trial."""
    from platform_driver import load_bench
    from platform_driver.settings import assign

    changes: dict[str, Any] = {}
    for assignment in sets or []:
        assign(changes, assignment.removeprefix("bench."))
    return load_bench(path, changes)
