"""Joins a script with its includes.

A script is the body of a function: it reads `args` and returns a table. `-- include: a, b` pulls
in files from includes/. The caller's preamble supplies `key`, `config`, `stock` and the moves.
"""

import re
from functools import cache
from importlib.resources import files

_INCLUDE = re.compile(r"^-- include: (.+)$", re.MULTILINE)


def assemble(script: str, preamble: str) -> str:
    body = _read(f"{script}.lua")
    included = {"basics": _read("includes/basics.lua")}
    _gather(body, included)
    ending = f"local function main()\n{body}end\nreturn cjson.encode({{main(), changes}})\n"
    return "".join([preamble, *included.values(), ending])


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
