"""Slash commands as a person's client sends them: checked against what the bot registered."""

import math
from typing import Any

from .objects import GUILD_ID, Json
from .state import Bot, State

SUBCOMMAND, GROUP = 1, 2
STRING, INTEGER, BOOLEAN, USER, CHANNEL, ROLE, NUMBER = 3, 4, 5, 6, 7, 8, 10
_PYTHON_TYPES: dict[int, tuple[type, ...]] = {
    INTEGER: (int,),
    BOOLEAN: (bool,),
    NUMBER: (int, float),
}


def runnable(bot: Bot) -> dict[str, list[Json]]:
    """Each command line that can be run, with its path: the command, its group, the subcommand."""
    found: dict[str, list[Json]] = {}

    def visit(path: list[Json]) -> None:
        options = path[-1].get("options") or []
        children = [option for option in options if option["type"] in (SUBCOMMAND, GROUP)]
        if not children:
            found[" ".join(step["name"] for step in path)] = path
        for child in children:
            visit([*path, child])

    for command in bot.commands.values():
        visit([command])
    return found


def invocation(state: State, bot: Bot, line: str, values: Json, focused: str | None = None) -> Json:
    """An interaction's `data`. With `focused`, that option is still being typed."""
    lines = runnable(bot)
    if line not in lines:
        raise LookupError(f"/{line} is not registered; the bot has {sorted(lines)}")
    command, *steps = path = lines[line]
    declared = {option["name"]: option for option in path[-1].get("options") or []}
    if unknown := sorted(values.keys() - declared.keys()):
        raise LookupError(f"/{line} has no option {unknown}; it has {list(declared)}")
    if focused and not declared[focused].get("autocomplete"):
        raise LookupError(f"{focused} has no autocomplete")
    missing = [name for name, spec in declared.items() if spec.get("required")]
    if not focused and (missing := [name for name in missing if name not in values]):
        raise LookupError(f"/{line} needs {', '.join(missing)}")

    options: list[Json] = []
    resolved: dict[str, Json] = {}
    for name, value in values.items():
        option = {"name": name, "type": declared[name]["type"], "value": value}
        if name == focused:
            option["focused"] = True
        else:
            _check(declared[name], value)
            for kind, target in _resolve(state, option["type"], value).items():
                resolved.setdefault(kind, {})[value] = target
        options.append(option)
    for step in reversed(steps):
        options = [{"name": step["name"], "type": step["type"], "options": options}]
    data = {"id": command["id"], "name": command["name"], "type": 1, "options": options}
    return data | {"resolved": resolved} | ({"guild_id": GUILD_ID} if "guild_id" in command else {})


def _check(option: Json, value: Any) -> None:
    name, types = option["name"], _PYTHON_TYPES.get(option["type"], (str,))
    if type(value) not in types:
        raise ValueError(f"{name} takes {types[-1].__name__}, not {value!r}")
    choices = [choice["value"] for choice in option.get("choices") or []]
    if choices and value not in choices:
        raise ValueError(f"{name} takes one of {choices}, not {value!r}")
    if option["type"] == STRING:
        least, most = option.get("min_length", 1), option.get("max_length", 6000)
        if not least <= len(value) <= most:
            raise ValueError(f"{name} takes {least} to {most} characters")
    elif option["type"] in (INTEGER, NUMBER):
        least, most = option.get("min_value", -math.inf), option.get("max_value", math.inf)
        if not least <= value <= most:
            raise ValueError(f"{name} takes {least} to {most}, not {value}")


def _resolve(state: State, kind: int, target_id: Any) -> Json:
    if kind == USER:
        return {"users": state.user(target_id), "members": state.members[target_id]}
    if kind == CHANNEL:
        return {"channels": state.channel(target_id)}
    return {"roles": state.roles[target_id]} if kind == ROLE else {}
