"""Reading an agent's JSON, in which any member may be missing or of the wrong type."""

import math
from pathlib import Path, PurePosixPath
from typing import Any

from threadfleet_core.markdown import one_line, shorten

Json = dict[str, Any]

LONGEST_LINE = 1000


def member(value: object, *path: str) -> object:
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def mapping(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def mappings(value: object) -> list[Json]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def string(value: object) -> str:
    """JSON can hold half of a surrogate pair, which could be neither stored nor sent."""
    if not isinstance(value, str):
        return ""
    if value.isascii():
        return value
    return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def line(value: object, limit: int = LONGEST_LINE) -> str:
    """One bounded line, at a cost that does not grow with `value`."""
    return one_line(string(shorten(value, limit))) if isinstance(value, str) else ""


def amount(value: object) -> float | None:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return float(value) if 0 <= value < 2**53 else None


def count(value: object) -> int | None:
    number = amount(value)
    return None if number is None else math.floor(number)


def relative(path: str, cwd: Path) -> str:
    """`path` from `cwd` if it is plainly inside, and otherwise as it is."""
    pure = PurePosixPath(path)
    is_inside = pure.is_relative_to(cwd) and ".." not in pure.parts
    return str(pure.relative_to(cwd)) if is_inside else path
