"""Turns a script into the text that Redis runs.

A script is the body of a function: it reads `args` and returns a table. `-- include: a, b` pulls
in files from includes/. `key.NAME`, `key.NAME(id)`, `config.NAME` and `stock.NAME` stand for
values that the caller defines.

Redis runs the whole text on every call, definitions included. So those values are written in
place, and functions that the script cannot reach are left out. For that, an include holds nothing
but `local NAME = ...` on one line, and `local function`s with their `end` in the first column.
"""

import json
import re
from collections.abc import Mapping
from functools import cache
from importlib.resources import files

Constants = Mapping[str, Mapping[str, object]]
"""By table and name. A key's text has `{}` where its id goes."""

_INCLUDE = re.compile(r"^-- include: (.+)$", re.MULTILINE)
_COMMENT = re.compile(r"^ *--.*\n", re.MULTILINE)
_DEFINITION = re.compile(r"^local (?:function (\w+)\((?:.*\n)*?end|(\w+) = .*)\n", re.MULTILINE)
_NAME = re.compile(r"\w+")
_CONSTANT = re.compile(r"\b(key|config|stock)\.(\w+)(?:\(((?:[^()]|\([^()]*\))*)\))?")
_ENDING = "return cjson.encode({main(), changes})\n"


def assemble(script: str, constants: Constants) -> str:
    body = _read(f"{script}.lua")
    included = {"basics": _read("includes/basics.lua")}
    _gather(body, included)
    kept = [f"local function main()\n{_COMMENT.sub('', body)}end\n{_ENDING}"]
    used = set(_NAME.findall(kept[0]))
    definitions = _DEFINITION.finditer(_COMMENT.sub("", "".join(included.values())))
    for definition in reversed(list(definitions)):
        if (definition[1] or definition[2]) in used:
            kept.append(definition[0])
            used.update(_NAME.findall(definition[0]))
    source = "".join(reversed(kept))
    return _CONSTANT.sub(lambda use: _spell(constants[use[1]][use[2]], use[3]), source)


def _spell(value: object, argument: str | None) -> str:
    """JSON spells numbers, booleans and plain text as Lua does."""
    literal = json.dumps(value, ensure_ascii=False)
    if argument is None:
        return literal
    return "(" + literal.replace("{}", f'" .. ({argument}) .. "').removesuffix(' .. ""') + ")"


def _gather(source: str, included: dict[str, str]) -> None:
    for names in _INCLUDE.findall(source):
        for name in names.split(", "):
            if name not in included:
                text = _read(f"includes/{name}.lua")
                _gather(text, included)
                included[name] = text


@cache
def _read(path: str) -> str:
    return files("threadfleet_lua").joinpath(path).read_text(encoding="utf-8")
