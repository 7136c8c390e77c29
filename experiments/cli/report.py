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
    result = Result(record.path, score.summary(), score.overview())
    if not (summary := result.folder / SUMMARY_NAME).exists():
        summary.write_text(json.dumps(result.summary, indent=2) + "\n")
    write_report(result)
    show_result(result)
