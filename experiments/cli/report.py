from pathlib import Path
from typing import Annotated

import typer

from experiments.cli.prompts import show_result

Run = Annotated[Path, typer.Argument(help="A run's folder, or its run.mcap.")]


def report(run: Run) -> None:
    """Score a run afresh from its record, whole or cut short, and write its report."""
    import json

    from experiments.report import write_report
    from hil import Record, Result
    from hil.record.header import SUMMARY_NAME

    record = Record(run)
    score = record.score()
    summary = record.path.parent / SUMMARY_NAME
    # Only the run itself saw the shadows' forecasts at full rate.
    kept = json.loads(summary.read_text() or "{}") if summary.exists() else {}
    result = Result(record.path, kept | score.summary(), score.overview())
    if not kept:
        summary.write_text(json.dumps(result.summary, indent=2) + "\n")
    write_report(result)
    show_result(result)
