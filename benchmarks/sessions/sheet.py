"""The readings for one size of fleet, and the tables that set several sizes side by side."""

import statistics
import time
from collections import defaultdict
from contextlib import contextmanager
from typing import NamedTuple

from benchmarks.rig import table

NOTABLE_HOLD = 1  # milliseconds


class Row(NamedTuple):
    group: str
    subject: str
    variant: str = ""

    def __str__(self):
        return f"`{self.subject}` {self.variant}".strip()


class Sheet:
    def __init__(self, redis):
        self.facts = {}
        self.times, self.holds = defaultdict(list), defaultdict(list)
        self._redis = redis
        redis.config_set("slowlog-log-slower-than", 100, "slowlog-max-len", 100_000)

    @contextmanager
    def timing(self, row):
        """Yields a function that notes the time so far in another row."""

        def lap(other):
            self.times[other].append((time.perf_counter() - began) * 1000)

        self._redis.slowlog_reset()
        began = time.perf_counter()
        yield lap
        lap(row)
        micros = (entry["duration"] for entry in self._redis.slowlog_get(-1))
        self.holds[row].append(max(micros, default=0) / 1000)

    @property
    def subjects(self):
        return {row.subject for row in self.times}


def report(sheets):
    """`sheets` are by the number of open sessions."""
    columns = {f"{count:,}": sheet for count, sheet in sheets.items()}
    times = {count: _medians(sheet.times) for count, sheet in columns.items()}
    holds = {count: _medians(sheet.holds) for count, sheet in columns.items()}
    largest = list(columns)[-1]
    groups = defaultdict(list)
    for row in times[largest]:
        groups[row.group].append(row)

    for group, rows in groups.items():
        _print(f"{group}, median ms", times, sorted(rows))
    notable = [row for row, held in holds[largest].items() if held >= NOTABLE_HOLD]
    if notable:
        _print("The longest that Redis spent on one command meanwhile, median ms", holds, notable)
    facts = {count: sheet.facts for count, sheet in columns.items()}
    _print("At rest", facts, facts[largest])
    summary = [
        {"Group": group, "Rows": len(rows)}
        | {count: _spread([column[row] for row in rows]) for count, column in times.items()}
        | {f"Slowest at {largest}": max(rows, key=times[largest].get)}
        for group, rows in groups.items()
    ]
    table("Summary: the middle row / the slowest row, in ms", summary)


def _medians(readings):
    return {row: _rounded(statistics.median(values)) for row, values in readings.items()}


def _spread(values):
    return f"{statistics.median_low(values)} / {max(values)}"


def _rounded(millis):
    return round(millis, 1) if millis < 10 else round(millis)


def _print(title, columns, rows):
    cells = [{"Open sessions": row} | {at: it[row] for at, it in columns.items()} for row in rows]
    table(title, cells)
