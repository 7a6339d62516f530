"""The places that settings come from, each read into the same nested tables."""

import difflib
import json
import os
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic.fields import FieldInfo
from pydantic_settings import PydanticBaseSettingsSource

from threadfleet_core.errors import SetupError
from threadfleet_core.presets import PRESETS
from threadfleet_core.settings.schema import Key, is_list, is_table, type_at
from threadfleet_core.settings.variables import DOTENV, read_dotenv, read_text

PREFIX = "THREADFLEET_"
UNPREFIXED = ("REDIS_URL", "DISCORD_TOKEN", "DISCORD_API_URL", "DISCORD_GATEWAY_URL", "PORT")
NOT_SETTINGS = ("THREADFLEET_CONFIG", "THREADFLEET_TOOLS")
DEFAULT_FILE = Path("threadfleet.toml")


class Source(PydanticBaseSettingsSource):
    """The file, the presets or one variable, kept apart so that a mistake can be traced to it.

    The library's own sources would ignore a misspelt variable and lose the case of `set_env`.
    """

    def __init__(self, name: str, tables: dict[str, Any], *, is_variable: bool = False) -> None:
        self.name = name
        self.tables = tables
        self.is_variable = is_variable

    def __call__(self) -> dict[str, Any]:
        return self.tables

    def get_field_value(self, field: FieldInfo, field_name: str) -> tuple[Any, str, bool]:
        return self.tables.get(field_name), field_name, False

    def at(self, key: Key) -> Any:
        """What this source says at a key, or None."""
        found: Any = self.tables
        for part in key:
            found = found.get(part) if isinstance(found, dict) else None
        return found


def read_sources() -> list[Source]:
    """Strongest first."""
    dotenv = read_dotenv()
    variables = dotenv | dict(os.environ)
    _refuse_near_misses(dotenv, variables)
    file = _read_file(variables.get("THREADFLEET_CONFIG", ""))
    return [
        *_read_variables(os.environ, "the environment", file),
        *_read_variables(dotenv, str(DOTENV), file),
        file,
        Source("the presets", {"agents": PRESETS}),
    ]


def variable_for(key: Key) -> str:
    return PREFIX + "__".join(key).upper()


def _read_file(named: str) -> Source:
    path = Path(named).expanduser() if named else DEFAULT_FILE
    if not os.path.lexists(path):
        if named:
            raise SetupError(f"THREADFLEET_CONFIG names {path}, which does not exist.")
        return Source(str(path), {})
    try:
        return Source(str(path), tomllib.loads(read_text(path)))
    except tomllib.TOMLDecodeError as error:
        raise SetupError(f"{path} is not valid TOML: {error}.") from None


def _read_variables(variables: Mapping[str, str], place: str, file: Source) -> Iterator[Source]:
    prefixed = [name for name in variables if name.upper().startswith(PREFIX)]
    # Longest first: a variable for one key beats a variable for its whole table.
    for name in (*sorted(prefixed, key=len, reverse=True), *UNPREFIXED):
        if name in NOT_SETTINGS or not (text := variables.get(name, "").strip()):
            continue
        origin = f"{name} in {place}"
        key = _key_of(name, file)
        value = _decode(text, key, origin)
        for part in reversed(key):
            value = {part: value}
        yield Source(origin, value, is_variable=True)


def _key_of(variable: str, file: Source) -> Key:
    key: Key = ()
    parts = (variable if variable in UNPREFIXED else variable[len(PREFIX) :]).split("__")
    for at, part in enumerate(parts):
        if key[2:] == ("set_env",):
            return (*key, "__".join(parts[at:]))
        # A shell cannot spell `my-Agent`, so MY_AGENT stands for it when the file has it.
        table = file.at(key)
        in_file = {_fold(name): name for name in table} if isinstance(table, dict) else {}
        key = (*key, in_file.get(_fold(part), part.lower()))
    return key


def _fold(name: str) -> str:
    return name.lower().replace("-", "_")


def _decode(text: str, key: Key, origin: str) -> Any:
    expected = type_at(key)
    if not (text.startswith(("[", "{")) and (is_list(expected) or is_table(expected))):
        return text
    try:
        return json.loads(text)
    except json.JSONDecodeError:
        fix = "Use JSON with double quotes, or leave the brackets out"
        raise SetupError(f"{origin}: the value starts like JSON but is not. {fix}.") from None


def _refuse_near_misses(dotenv: Mapping[str, str], variables: Mapping[str, str]) -> None:
    """`.env` may hold any variable, but DISCORD_TOKN with no DISCORD_TOKEN is a slip."""
    unset = [name for name in UNPREFIXED if name not in variables]
    for name in dotenv:
        if name in UNPREFIXED:
            continue
        if meant := difflib.get_close_matches(name.upper(), unset, n=1, cutoff=0.85):
            raise SetupError(f"{DOTENV}: {name} is not a setting. Did you mean {meant[0]}?")
