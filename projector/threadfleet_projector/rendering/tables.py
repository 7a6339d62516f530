"""Markdown tables, which Discord does not draw, as aligned text for a code block."""

import re
import unicodedata
from dataclasses import dataclass
from itertools import zip_longest
from typing import Literal

_WIDEST_COLUMN = 40  # one long cell should not push every other row off the screen
_GAP = "  "
_DIVIDER = re.compile(r"(?<!\\)\|")
_RULE_CELL = re.compile(r":?-+:?")
_SPAN = re.compile(r"`([^`]+)`|(?<![\w*])\*\*([^*]+)\*\*(?![\w*])")


@dataclass(slots=True)
class Column:
    width: int
    side: Literal["left", "right"]


def is_rule(line: str) -> bool:
    """Whether this is the `|---|---|` that makes the line above it a table's header."""
    return all(_RULE_CELL.fullmatch(cell) for cell in _cells(line))


def measure(lines: list[str]) -> list[Column]:
    header, rule, *body = map(_cells, lines)
    return [
        Column(
            width=min(max(1, *map(_width, cells)), _WIDEST_COLUMN),
            side="right" if mark.endswith("-:") and not mark.startswith(":") else "left",
        )
        for mark, *cells in zip_longest(rule, header, *body, fillvalue="")
    ]


def draw(lines: list[str], columns: list[Column]) -> str:
    header, _, *body = lines
    rule = _GAP.join("-" * column.width for column in columns) + "\n"
    return draw_row(header, columns) + rule + "".join(draw_row(line, columns) for line in body)


def draw_row(line: str, columns: list[Column]) -> str:
    cells = _cells(line)
    for at, (cell, column) in enumerate(zip(cells, columns, strict=False)):
        padding = " " * (column.width - _width(cell))
        cells[at] = padding + cell if column.side == "right" else cell + padding
    return _GAP.join(cells).rstrip() + "\n"


def _cells(line: str) -> list[str]:
    cells = _DIVIDER.split(line.strip().removeprefix("|"))
    if len(cells) > 1 and not cells[-1]:
        cells.pop()
    return [_without_markup(cell.strip().replace("\\|", "|")) for cell in cells]


def _without_markup(cell: str) -> str:
    """A code block would show the backticks and asterisks themselves."""
    return _SPAN.sub(lambda span: span[1] or _without_markup(span[2]), cell)


def _width(cell: str) -> int:
    """Columns taken in a fixed-width font."""
    if cell.isascii():
        return len(cell)
    spacing = (char for char in cell if unicodedata.category(char) not in ("Mn", "Me", "Cf"))
    return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in spacing)
