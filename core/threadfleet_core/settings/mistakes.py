"""One line for a mistake in the settings: where it is, what it says, and what would work."""

import difflib
import json
from collections.abc import Iterable, Sequence
from typing import Any, get_args

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from threadfleet_core.presets import PRESETS
from threadfleet_core.settings import schema
from threadfleet_core.settings.schema import Key
from threadfleet_core.settings.sources import NOT_SETTINGS, Source, variable_for

LONGEST_VALUE = 60
CLOSE = 0.7
"""How alike two spellings must be, from 0 to 1, for one to be offered for the other."""
_IN_PLAIN_WORDS = {
    "bool_parsing": "write true or false",
    "bool_type": "write true or false",
    "dict_type": "this is a table; set the keys inside it",
    "int_from_float": "write a whole number",
    "int_parsing": "write a whole number",
    "int_type": "write a whole number",
    "model_type": "this is a table; set the keys inside it",
    "path_type": "write a path in quotes",
    "string_type": "write text in quotes",
    "too_short": "it cannot be empty",
    "tuple_type": "write a list",
}


def describe(failure: ValidationError, sources: Sequence[Source]) -> str:
    # A misspelt key comes first, as it may be why another is missing.
    error = min(failure.errors(), key=lambda each: each["type"] != "extra_forbidden")
    key = tuple(part for part in error["loc"] if isinstance(part, str) and part != "[key]")
    if error["type"] == "missing":
        source, problem = _source_of(key[:-1], sources), _missing(key)
    elif error["type"] == "extra_forbidden":
        source = _source_of(key, sources)
        problem = _unknown(key, error["input"], source)
    elif key:
        source, problem = _source_of(key, sources), _invalid(key, error)
    else:
        # The checks across settings start their message with the key.
        problem = f"{_reason(error)}."
        source = _source_of(tuple(problem.split()[0].split(".")), sources)
    return " ".join(f"{source.name}: {problem}".splitlines())


def _source_of(key: Key, sources: Sequence[Source]) -> Source:
    return next((each for each in sources if each.at(key) is not None), Source("Settings", {}))


def _missing(key: Key) -> str:
    preset = _nearest(key[-2], PRESETS) if key[0] == "agents" else None
    advice = f"Did you mean agents.{preset}?" if preset else "Add it."
    return f"{'.'.join(key)} is missing. {advice}"


def _unknown(key: Key, value: Any, source: Source) -> str:
    while isinstance(value, dict) and len(value) == 1 and source.is_variable:
        [(name, value)] = value.items()
        key = (*key, name)
    meant = _nearest_key(key)
    # Until we know which setting was meant, the value may be a secret.
    subject = ".".join(key) + (_shown(meant, value) if meant else "")
    if source.is_variable and (other := _nearest(variable_for(key), NOT_SETTINGS, cutoff=0.9)):
        advice = f"Did you mean {other}?"
    elif meant:
        advice = f"Did you mean {variable_for(meant) if source.is_variable else '.'.join(meant)}?"
    else:
        advice = "docs/settings.md lists them all."
    return f"{subject} is not a setting. {advice}"


def _nearest_key(key: Key) -> Key | None:
    """The key may be misspelt, in the wrong table, or split in the wrong place."""
    everywhere = [each for each, _ in schema.fields()]
    by_name = {each[-1]: each for each in sorted(everywhere, key=len, reverse=True)}
    joined = {"_".join(each): each for each in everywhere}
    return (
        _respelt(key, cutoff=0.85)
        or joined.get(_nearest("_".join(key), joined, cutoff=0.9))
        or by_name.get(_nearest(key[-1], by_name, cutoff=0.9))
        or _respelt(key, cutoff=CLOSE)
    )


def _respelt(key: Key, cutoff: float) -> Key | None:
    mended: Key = ()
    for part in key:
        table = schema.type_at(mended)
        names = table.model_fields if schema.is_group(table) else ()
        mended += (_nearest(part, names, cutoff) or part,)
    return mended if schema.type_at(mended) else None


def _invalid(key: Key, error: ErrorDetails) -> str:
    line = f"{'.'.join(key)}{_shown(key, error['input'])}: {_reason(error)}."
    choices = get_args(schema.type_at(key)) if error["type"] == "literal_error" else ()
    meant = _nearest(str(error["input"]), choices)
    return f"{line} Did you mean {json.dumps(meant)}?" if meant else line


def _reason(error: ErrorDetails) -> str:
    message = error["msg"].removeprefix("Value error, ")
    message = message.replace("Input should", "it should").replace("String should", "it should")
    return _IN_PLAIN_WORDS.get(error["type"], message)


def _shown(key: Key, value: Any) -> str:
    """The value as it follows its key, or nothing if a secret could be in it."""
    text = json.dumps(value, ensure_ascii=False, default=str)
    if schema.is_secret(key) or schema.is_table(schema.type_at(key)) or "{" in text:
        return ""
    return f" = {text}" if len(text) <= LONGEST_VALUE else f" = {text[:LONGEST_VALUE]}..."


def _nearest(word: str, choices: Iterable[str], cutoff: float = CLOSE) -> str:
    spellings = {choice.lower(): choice for choice in choices}
    matches = difflib.get_close_matches(word.lower(), spellings, n=1, cutoff=cutoff)
    return spellings[matches[0]] if matches else ""
