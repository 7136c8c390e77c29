"""What every study hands back, and how that becomes results.json and report.html."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from importlib.metadata import version
from pathlib import Path

import numpy as np

from experiments.page import Section, write_page
from predictors.numerics import Array

RESULTS_VERSION = 1
MATCH = 1.03  # one method matches another if its error is at most this many times the other's
REDUCED = "This is the quick run, with less data and training: it shows that the study works. Quote the full run."


@dataclass(frozen=True)
class Claim:
    statement: str
    paper: str  # what the paper reports
    measured: str  # what this run found
    holds: bool


@dataclass(frozen=True)
class Findings:
    title: str
    source: str  # the paper
    summary: str  # the experiment, in a few sentences
    claims: Sequence[Claim]
    sections: Sequence[Section]  # table cells are plain numbers or text; NaN and None stand for no figure
    choices: Sequence[str]  # what the paper leaves open, and what was chosen here


def rms(values: Array) -> float:
    return float(np.sqrt(np.mean(np.square(values))))


def listed(settings: Mapping[str, float]) -> str:
    return ", ".join(f"{name} {value:.4g}" for name, value in settings.items()) or "its defaults"


def _stored(cell: object) -> object:
    cell = cell.item() if isinstance(cell, np.generic) else cell
    return None if isinstance(cell, float) and not math.isfinite(cell) else cell


def _shown(cell: object) -> object:
    cell = _stored(cell)
    if isinstance(cell, float):
        return np.format_float_positional(cell, precision=4, fractional=False, trim="-")
    return "–" if cell is None else cell


def write_findings(findings: Findings, folder: Path, name: str, quick: bool) -> dict[str, object]:
    """Write both files, and return what results.json holds."""
    results: dict[str, object] = {
        "version": RESULTS_VERSION,
        "heavebench": version("heavebench"),
        "study": name,
        "quick": quick,
        "source": findings.source,
        "claims": [asdict(claim) | {"holds": bool(claim.holds)} for claim in findings.claims],
        "tables": {
            section.heading: [dict(zip(section.header, map(_stored, row), strict=True)) for row in section.rows]
            for section in findings.sections
            if section.rows
        },
        "our_choices": list(findings.choices),
    }
    (folder / "results.json").write_text(json.dumps(results, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")
    verdicts = [(c.statement, c.paper, c.measured, "holds" if c.holds else "does not hold") for c in findings.claims]
    sections = [
        Section(text=findings.source),
        Section(text=f"{findings.summary} {REDUCED if quick else ''}"),
        Section("Claims", header=("Claim", "The paper", "This run", "Verdict"), rows=verdicts),
        *(replace(part, rows=[[_shown(cell) for cell in row] for row in part.rows]) for part in findings.sections),
        Section("Choices that were ours", rows=[(choice,) for choice in findings.choices]),
    ]
    write_page(folder / "report.html", findings.title, sections)
    return results
