"""Raw logs of marine attitude strings, with whatever a logger wrote before each, through the drivers' parsers."""

import math
import re
from array import array
from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial

import numpy as np
import polars as pl

from experiments.files.fixes import Fixes
from experiments.files.options import OpenQuestion, ReadOptions
from experiments.files.samples import Array, Column, Table, check_size
from platform_driver.sensors.codecs import marine
from platform_driver.sensors.codecs.marine import Attitude, Quality

# Where a log has several, the first of these gives the rows.
_KINDS = {"$PSXN,23": "$PSXN,23", ":": "TSS1", "$PASHR": "$PASHR", "$PRDID": "$PRDID"}
_SENTENCE = re.compile(r'\$[A-Z]{4,7},[^*"\n]*(?:\*\w\w)?|:[0-9A-F]{6} [ -]\d{4}[A-Za-z].{0,11}')
_LOST = Attitude(math.nan, math.nan, math.nan)
_EM3000_BYTES = 10
_DATE = r"\d{4}[-/]\d\d[-/]\d\d|\d\d?[-/.]\d\d?[-/.]\d{4}"
_CLOCK = r"\d\d?:\d\d:\d\d(?:\.\d+)?"


def is_log(lines: list[str]) -> bool:
    return 2 * sum(bool(_SENTENCE.search(line)) for line in lines) > len(lines) or _kind(lines) is not None


def _kind(lines: list[str]) -> str | None:
    sentences = [found[0] for line in lines if (found := _SENTENCE.search(line))]
    return next((start for start in _KINDS if any(sentence.startswith(start) for sentence in sentences)), None)


def _parser(kind: str, options: ReadOptions) -> tuple[Callable[[str], Attitude], str]:
    """And the direction in which the sentence counts heave."""
    if kind == "$PASHR":
        if options.heave_positive is None:
            raise OpenQuestion("makers differ on the sign of $PASHR's heave; set heave_positive=up or =down")
        return partial(marine.parse_pashr, heave_positive=options.heave_positive), options.heave_positive
    if kind == "$PSXN,23":
        return marine.parse_psxn23, "down"
    return (marine.parse_tss1 if kind == ":" else marine.parse_prdid), "up"


class _Attitudes:
    def __init__(self) -> None:
        self.values = array("d")
        self.counts: Counter[str] = Counter()

    def __len__(self) -> int:
        return len(self.values) // 4

    def add(self, attitude: Attitude, quality: Quality = Quality.GOOD) -> None:
        if (quality := max(quality, attitude.quality)) is Quality.INVALID:
            self.counts["samples that the unit marked invalid, left empty"] += 1
            attitude = _LOST
        elif quality is Quality.REDUCED:
            self.counts["samples that the unit marked as of reduced quality, kept"] += 1
        self.values.extend(attitude[:4])

    def table(self, format_name: str, heave_positive: str) -> Table:
        """Heave goes back to the file's own sign, so that one place converts it and `heave_positive` can overrule."""
        heave, *angles = np.frombuffer(self.values).reshape(-1, 4).T.copy()
        if np.isnan(angles[0]).all():
            raise ValueError(f"none of its {format_name} samples is whole and valid; check the logger")
        named = {f"heave_{heave_positive}_m": heave if heave_positive == "up" else -heave}
        named |= dict(zip(("roll_deg", "pitch_deg", "yaw_deg"), angles, strict=True))
        columns = [Column(name, values) for name, values in named.items() if not np.isnan(values).all()]
        notes = [f"a log of {format_name}", *(f"{what}: {count:,}" for what, count in self.counts.items())]
        return Table(columns, notes)


def _logger_times(prefixes: list[str]) -> Array | pl.Series | None:
    text = pl.Series(prefixes, dtype=pl.String)
    clocks = text.str.extract(rf"^(?:.*?(?:\d{{4}}:\d{{3}}:|\+\d{{3}}:))?.*?({_CLOCK})")
    if clocks.null_count() < len(text) / 2:
        dates = text.str.extract(f"({_DATE})")
        return dates + " " + clocks if dates.null_count() < len(text) / 2 else clocks
    numbers = text.str.extract(r"(?:^|[\s,;\[(])(\d+(?:\.\d+)?)(?:$|[\s,;:\])])").cast(pl.Float64)
    return numbers.to_numpy() if numbers.n_unique() > 2 else None


def read_log(lines: Iterable[str], top: list[str], options: ReadOptions) -> Table:
    if (kind := _kind(top)) is None:
        raise ValueError(f"its first {len(top)} lines hold none of {', '.join(_KINDS.values())}; log one of those")
    parse, heave_positive = _parser(kind, options)
    attitudes, fixes, prefixes = _Attitudes(), Fixes(), []
    quality = Quality.GOOD
    for row, line in enumerate(lines, 1):
        if not (found := _SENTENCE.search(line)):
            attitudes.counts["lines without a sentence"] += bool(line.strip())
            continue
        sentence = found[0]
        wanted = sentence.startswith(kind)
        if wanted and len(fixes.times_s) < 2:
            prefixes.append(line[: found.start()])
        try:
            if wanted:
                attitude = parse(sentence)
                if kind == "$PASHR":
                    fixes.take_own_time(sentence, len(attitudes), row)
                attitudes.add(attitude, quality)
            elif sentence.startswith("$PSXN,20") and kind == "$PSXN,23":
                quality = marine.parse_psxn20(sentence)
            else:
                fixes.take(sentence, len(attitudes), row)
        except ValueError:
            attitudes.counts["damaged sentences"] += 1
            if wanted:
                attitudes.add(_LOST)  # it keeps its place in time
        if row % 100_000 == 0:
            check_size(len(attitudes), 8)
    attitudes.counts += Counter()  # drops the zeros
    table = attitudes.table(_KINDS[kind], heave_positive)
    has_heading = any(column.name == "yaw_deg" for column in table.columns)
    table.columns += [c for c in fixes.columns(len(attitudes)) if not (has_heading and c.name == "yaw_deg")]
    if options.rate_hz is None:
        if len(fixes.times_s) > 1:
            table.columns.append(Column("time_s", fixes.sample_times_s(len(attitudes))))
            table.notes.append(f"time_s from {fixes.describe()}, not from the logger")
        elif (stamps := _logger_times(prefixes)) is not None:
            table.columns.append(Column("timestamp", stamps))
            table.notes.append("its sentences give no time, so the logger's stamps do")
        else:
            raise OpenQuestion("the log holds no times; set rate_hz to the unit's output rate")
    return table


def _em3000_at(data: bytes, at: int) -> Attitude | None:
    try:
        return marine.parse_em3000(data[at : at + _EM3000_BYTES])
    except ValueError:
        return None


def _em3000_locks(data: bytes, at: int) -> bool:
    """The header byte also occurs inside frames, so only several frames in a row show where they start."""
    return all(_em3000_at(data, at + index * _EM3000_BYTES) for index in range(4))


def is_em3000(start: bytes) -> bool:
    return any(_em3000_locks(start, at) for at in range(2 * _EM3000_BYTES))


def read_em3000(data: bytes, options: ReadOptions) -> Table:
    if options.rate_hz is None:
        raise OpenQuestion("EM3000 frames hold no times; set rate_hz to the unit's output rate")
    check_size(len(data) // _EM3000_BYTES, 8)
    attitudes, at, end = _Attitudes(), 0, None
    while at < len(data):
        if (at == end or _em3000_locks(data, at)) and (attitude := _em3000_at(data, at)):
            for _ in range(round((at - end) / _EM3000_BYTES) if end else 0):
                attitudes.counts["damaged frames"] += 1
                attitudes.add(_LOST)
            attitudes.add(attitude)
            at = end = at + _EM3000_BYTES
        else:
            at += 1
    return attitudes.table("EM3000 frames", "up")
