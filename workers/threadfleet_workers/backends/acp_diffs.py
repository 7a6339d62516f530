"""ACP's old and new text of a file, as a unified diff."""

import difflib
import json
import re
from pathlib import Path

from threadfleet_workers.backends.acp_json import Json, member, relative, string

Opcode = tuple[str, int, int, int, int]  # as in difflib

_CONTEXT_LINES = 3
_MOST_COMPARED = 1_000_000  # pairs of lines: difflib is quadratic, and this is the event loop
_LINES = re.compile(r"[^\n]*\n|[^\n]+")


def unified(change: Json, cwd: Path) -> str:
    path = relative(string(change.get("path")), cwd)
    name = path if path.isprintable() else json.dumps(path)
    marked = member(change, "_meta", "kind")
    old, new = (_LINES.findall(string(change.get(side))) for side in ("oldText", "newText"))
    before = "/dev/null" if change.get("oldText") is None or marked == "add" else name
    after = "/dev/null" if marked == "delete" else name
    return f"--- {before}\n+++ {after}\n" + "".join(
        text if text.endswith("\n") else f"{text}\n\\ No newline at end of file\n"
        for text in _hunks(old, new)
    )


def _hunks(old: list[str], new: list[str]) -> list[str]:
    lines = []
    for group in _groups(old, new):
        removed, added = _span(group[0][1], group[-1][2]), _span(group[0][3], group[-1][4])
        lines.append(f"@@ -{removed} +{added} @@\n")
        for operation, old_start, old_stop, new_start, new_stop in group:
            if operation == "equal":
                lines += [f" {text}" for text in old[old_start:old_stop]]
            else:
                lines += [f"-{text}" for text in old[old_start:old_stop]]
                lines += [f"+{text}" for text in new[new_start:new_stop]]
    return lines


def _groups(old: list[str], new: list[str]) -> list[list[Opcode]]:
    """Only the lines from the first change to the last are compared, and only if they are few."""
    if old == new:
        return []
    start = _common_start(old, new)
    end = _common_start(old[start:][::-1], new[start:][::-1])
    old_stop, new_stop = len(old) - end, len(new) - end

    groups: list[list[Opcode]] = [[("replace", start, old_stop, start, new_stop)]]
    if (old_stop - start) * (new_stop - start) <= _MOST_COMPARED:
        matcher = difflib.SequenceMatcher(None, old[start:old_stop], new[start:new_stop])
        groups = [
            [(name, start + a, start + b, start + c, start + d) for name, a, b, c, d in group]
            for group in matcher.get_grouped_opcodes(_CONTEXT_LINES)
        ]
    first, after = max(0, start - _CONTEXT_LINES), min(end, _CONTEXT_LINES)
    groups[0].insert(0, ("equal", first, start, first, start))
    groups[-1].append(("equal", old_stop, old_stop + after, new_stop, new_stop + after))
    return groups


def _common_start(old: list[str], new: list[str]) -> int:
    differences = (at for at, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    return next(differences, min(len(old), len(new)))


def _span(start: int, stop: int) -> str:
    length = stop - start
    return str(stop) if length == 1 else f"{start + 1 if length else start},{length}"
