"""Setting values, read the way people type them."""

import re
from typing import Annotated

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict

MINUTE, HOUR, DAY = 60, 3600, 86_400
UNITS = {"w": 7 * DAY, "d": DAY, "h": HOUR, "m": MINUTE, "s": 1, "ms": 0.001}
_UNIT_NAMES = {
    "w": "w|weeks?",
    "d": "d|days?",
    "h": "h|hrs?|hours?",
    "m": "m|mins?|minutes?",
    "s": "s|secs?|seconds?",
    "ms": "ms",
}
_AMOUNT = re.compile(r"(\d+(?:\.\d+)?)\s*([a-z]+)\s*")


class Group(BaseModel):
    """A table of settings. A key that it does not know is a mistake, never ignored."""

    model_config = ConfigDict(extra="forbid", frozen=True)


def parse_duration(value: object) -> float:
    """Seconds in "90m", "2 hours" or "1h30m". A bare number has no unit, so it is refused."""
    text = str(value).strip().lower()
    parts = [
        float(amount) * UNITS[unit]
        for amount, name in _AMOUNT.findall(text)
        for unit, names in _UNIT_NAMES.items()
        if re.fullmatch(names, name)
    ]
    if not parts or _AMOUNT.sub("", text) or len(parts) != len(_AMOUNT.findall(text)):
        raise ValueError("write a duration with its unit, such as 30s, 90m, 2h or 1d")
    if not 0 < sum(parts) <= 3650 * DAY:
        raise ValueError("a duration must be above zero and at most ten years")
    return sum(parts)


def parse_limit(value: object) -> float | None:
    """A duration, or None for "off"."""
    is_off = str(value).strip().lower() in ("off", "none", "never", "false")
    return None if is_off else parse_duration(value)


def format_duration(seconds: float) -> str:
    """The two largest units: "1h 30m"."""
    if seconds < 1:
        return f"{seconds * 1000:.0f}ms"
    parts, rest = [], round(seconds)
    for unit in ("d", "h", "m", "s"):
        amount, rest = divmod(rest, int(UNITS[unit]))
        if amount:
            parts.append(f"{amount}{unit}")
    return " ".join(parts[:2])


def _split_commas(value: object) -> object:
    if isinstance(value, str):
        return [item.strip() for item in value.split(",") if item.strip()]
    return [value] if isinstance(value, int) else value


def _check_id(value: str) -> str:
    if not re.fullmatch(r"[0-9]{15,20}", value):
        raise ValueError("a Discord id is 15 to 20 digits; turn on Developer Mode and use Copy ID")
    return value


Duration = Annotated[float, BeforeValidator(parse_duration)]
Limit = Annotated[float | None, BeforeValidator(parse_limit)]
Id = Annotated[str, BeforeValidator(lambda value: str(value).strip()), AfterValidator(_check_id)]
Ids = Annotated[tuple[Id, ...], BeforeValidator(_split_commas)]
Names = Annotated[tuple[str, ...], BeforeValidator(_split_commas)]
