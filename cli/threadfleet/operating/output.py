"""Tables and JSON. No text from an agent or a user reaches the terminal as a control code."""

import json
import time
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

import click
from pydantic import BaseModel

from threadfleet_core.settings.values import format_duration

Row = TypeVar("Row", bound=BaseModel)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def safe(value: object) -> str:
    """One line, with what a terminal would obey or hide spelt out."""
    if (text := str(value)).isprintable():
        return text
    return "".join(it if it.isprintable() else ascii(it)[1:-1] for it in text)


def say(line: object) -> None:
    click.echo(safe(line))


def print_json(value: object) -> None:
    """In ASCII, which escapes more than JSON has to."""
    click.echo(json.dumps(value, default=lambda model: model.model_dump(mode="json")))


def print_table(
    rows: Sequence[Row], columns: Mapping[str, Callable[[Row], object]], *, empty: str
) -> None:
    if not rows:
        say(empty)
        return
    cells = [[_cell(read(row)) for read in columns.values()] for row in rows]
    lines = [[name.upper() for name in columns], *cells]
    widths = [max(map(_width, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        padded = (it + " " * (wide - _width(it)) for it, wide in zip(line, widths, strict=True))
        click.echo("  ".join(padded).rstrip())


def age(millis: int) -> str:
    return format_duration(max(0, round(time.time() - millis / 1000)))


def moment(millis: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(millis / 1000))


def _cell(value: object) -> str:
    return safe(value) or "-"


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(1 + (unicodedata.east_asian_width(it) in "WF") for it in text)
