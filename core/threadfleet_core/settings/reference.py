"""`python -m threadfleet_core.settings.reference FILE` writes the settings' reference page."""

import ast
import inspect
import json
import sys
from itertools import pairwise
from pathlib import Path
from typing import Literal, get_args, get_origin

from pydantic import SecretStr
from pydantic.fields import FieldInfo

from threadfleet_core.settings import schema
from threadfleet_core.settings.schema import Key
from threadfleet_core.settings.values import Id, format_duration, parse_duration, parse_limit

INTRODUCTION = """\
# Settings

<!-- Written by `make docs` from the models in core/threadfleet_core/settings. -->

Every process reads its settings once, at start. The first of these that sets a key wins:

1. The environment.
2. `.env` in the current folder: see [.env.example](../.env.example).
3. The TOML file that `THREADFLEET_CONFIG` names, else `threadfleet.toml` if there is one: see
   [threadfleet.example.toml](../threadfleet.example.toml).
4. The [agents' presets](agents.md).

Tables are merged key by key; a list replaces the list below it. A mistake stops the process with
one line that names the source and the key.

## Variables

| Variable | Sets |
|---|---|
| `REDIS_URL`, `DISCORD_TOKEN`, `DISCORD_API_URL`, `DISCORD_GATEWAY_URL`, `PORT` | The key of that \
name. With `THREADFLEET_` in front, it beats the plain one. |
| `THREADFLEET_DEFAULT_AGENT` | `default_agent`, and so for each top-level key |
| `THREADFLEET_LIMITS__MAX_SESSIONS` | `limits.max_sessions`: two underscores for each dot |
| `THREADFLEET_AGENTS__MINE__SET_ENV__MyVar` | `agents.mine.set_env.MyVar`: only these keys keep \
their case |
| `THREADFLEET_CONFIG` | The TOML file, which must then exist |
| `THREADFLEET_TOOLS` | Where Node, Redis, acpx and the agents are installed. Default: \
`~/.cache/threadfleet/tools` |

An empty variable sets nothing. Values in `.env` are taken as written: `${NAME}` is not expanded.

## Values

| Type | Written as |
|---|---|
| duration | A number with its unit: `"30s"`, `"90m"`, `"1h30m"`, `"2 days"` |
| limit | A duration, or `"off"` |
| ids | Discord ids, quoted or bare |
| list | In a variable, `a,b` or JSON. A `command` is split as a shell would split it. |
"""


def render() -> str:
    tables: dict[Key, list[str]] = {}
    for key, field in schema.fields():
        if not schema.is_group(field.annotation) and not _is_named_tables(key):
            tables.setdefault(key[:-1], []).append(_row(key, field))
    return "\n".join([INTRODUCTION, *(_section(key, rows) for key, rows in tables.items())])


def _is_named_tables(key: Key) -> bool:
    return schema.is_group(schema.type_at((*key, schema.ANY_NAME)))


def _section(key: Key, rows: list[str]) -> str:
    name = ".".join(key)
    if key and get_args(schema.type_at(key[:1]))[:1] == (Id,):
        name = name.replace(schema.ANY_NAME, "<id>")
    lines = [f"## `[{name}]`" if key else "## Top level", ""]
    if key[-1:] == (schema.ANY_NAME,):
        lines += [_docstring(key[:-1]), ""]
    return "\n".join([*lines, "| Key | Type | Default | Meaning |", "|---|---|---|---|", *rows, ""])


def _row(key: Key, field: FieldInfo) -> str:
    kind = _type(field)
    return f"| `{key[-1]}` | {kind} | {_default(field, kind)} | {_docstring(key)} |"


def _type(field: FieldInfo) -> str:
    annotation = field.annotation
    parsers = [getattr(each, "func", None) for each in field.metadata]
    if parse_duration in parsers:
        return "duration"
    if parse_limit in parsers:
        return "limit"
    for each in (annotation, *get_args(annotation)):
        if get_origin(each) is Literal:
            return ", ".join(f"`{choice}`" for choice in get_args(each))
    if schema.is_list(annotation):
        return "ids" if Id in get_args(annotation) else "list"
    if schema.is_table(annotation):
        return "table"
    while inner := get_args(annotation):  # Unwraps `X | None` and `Annotated[X, ...]`.
        annotation = inner[0]
    names: dict[object, str] = {
        bool: "true or false",
        int: "number",
        float: "number",
        SecretStr: "secret",
    }
    return names.get(annotation, "text")


def _default(field: FieldInfo, kind: str) -> str:
    if field.is_required():
        return "required"
    value = field.default
    if kind in ("duration", "limit"):
        if value is None:
            return "`off`"
        # format_duration rounds to whole seconds.
        return f"`{value}s`" if value > 1 and value % 1 else f"`{format_duration(value)}`"
    if value in (None, "", (), {}):
        return ""
    if isinstance(value, SecretStr):
        value = value.get_secret_value()
    return f"`{value if isinstance(value, str | Path) else json.dumps(value)}`"


def _docstring(key: Key) -> str:
    """Read from the source here, so that no process pays for it at start."""
    [model] = ast.parse(inspect.getsource(schema.type_at(key[:-1]))).body
    for pair in pairwise(ast.iter_child_nodes(model)):
        match pair:
            case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))) if (
                name == key[-1]
            ):
                return " ".join(text.split()).replace("|", "\\|")
    raise LookupError(f"{'.'.join(key)} has no docstring")


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(render())
