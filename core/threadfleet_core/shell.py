"""Whether a shell command is one that a rule names, and nothing more.

Only what every shell reads as one program with literal arguments is understood.
"""

import re
import shlex
from collections.abc import Iterable

_LONGEST = 4096
_LITERAL = re.compile(r"""(?:[\w@%+=:,./ -]|'[^'\x00-\x1f]*'|"[^"$`\\!\x00-\x1f]*")*""")
_SHELL = re.compile(r"(/bin/|/usr/bin/)?(ba|z)?sh")


def unwrapped(command: str) -> str:
    """The script of `bash -lc SCRIPT`, or else the command itself."""
    match _words(command):
        case [shell, "-c" | "-lc", script] if _SHELL.fullmatch(shell):
            return script
    return command


def matching_rule(rules: Iterable[str], command: str) -> str | None:
    script = unwrapped(command)
    words = _words(script)
    return next((rule for rule in rules if _fits(rule, script, words)), None)


def _fits(rule: str, script: str, words: list[str]) -> bool:
    if not rule.endswith("*"):
        return rule == script or (bool(words) and words == _words(rule))
    named = _words(rule.removesuffix(" *"))
    return bool(named) and named == words[: len(named)]


def _words(command: str) -> list[str]:
    """None at all, unless the command is literal."""
    is_literal = len(command) <= _LONGEST and _LITERAL.fullmatch(command)
    words = shlex.split(command) if is_literal else []
    return [] if words and "=" in words[0] else words
