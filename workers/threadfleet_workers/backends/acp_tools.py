"""An agent's tool calls: what each is called, and exactly what it would do."""

import json
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import get_args

from threadfleet_core.events import OptionKind, PermissionOption, PermissionRequest
from threadfleet_core.markdown import shorten
from threadfleet_workers.backends.acp_diffs import unified
from threadfleet_workers.backends.acp_json import (
    LONGEST_LINE,
    Json,
    line,
    mappings,
    member,
    relative,
    string,
)

_MOST_PATHS = 3
# Input that the diff already shows.
_EDIT_INPUT = re.compile(r"(file_?)?path|filePath|content|diff|(old|new)(_s|S)tring|changes|edits")


@dataclass(slots=True)
class Tool:
    """All that is known of one call. Its output is never kept."""

    cwd: Path
    name: str = ""  # the agent's title, whole
    kind: str = "other"
    status: str = "pending"
    paths: list[str] = field(default_factory=list)
    locations: list[Json] = field(default_factory=list)  # whole, unlike `paths`
    raw_input: object = None
    changes: list[Json] = field(default_factory=list)

    def merge(self, update: Json) -> None:
        self.name = string(update.get("title")) or self.name
        self.kind = line(update.get("kind"), 40) or self.kind
        self.status = line(update.get("status"), 40) or self.status
        if locations := mappings(update.get("locations")):
            self.locations = locations
            paths = (line(location.get("path")) for location in locations)
            self.paths = [relative(path, self.cwd) for path in dict.fromkeys(paths) if path]
        if self.is_over:
            self.name, self.raw_input, self.changes = line(self.name), None, []
            self.locations = []
            return
        self.raw_input = update.get("rawInput") or self.raw_input
        if changes := [item for item in mappings(update.get("content")) if _is_diff(item)]:
            self.changes = changes

    @property
    def is_over(self) -> bool:
        return self.status in ("completed", "failed")

    @property
    def title(self) -> str:
        """The agent's title, with the files that it does not name."""
        if self.kind == "execute":
            return line(self.name)
        inside = re.escape(f"{self.cwd}/")
        title = re.sub(rf"(?<![\w./-]){inside}(?=[^\s/])", "", line(self.name))
        if self.paths and not any(Path(path).name in title for path in self.paths):
            more = len(self.paths) - _MOST_PATHS
            paths = ", ".join(self.paths[:_MOST_PATHS]) + (f" and {more} more" if more > 0 else "")
            title = f"{title}: {paths}" if title else paths
        return shorten(title, LONGEST_LINE)

    def request(self, params: Json, request_id: str) -> PermissionRequest:
        command = _command(member(self.raw_input, "command"))
        diff = "".join(unified(change, self.cwd) for change in self.changes)
        detail = self._other_input(has_command=bool(command), has_diff=bool(diff))
        if not (command or diff or detail):
            command = self.name if self.kind == "execute" else ""
            detail = self._description(mappings(member(params, "toolCall", "content")))
            # Gemini's way to say that there is nothing else but a description.
            if command and detail.startswith(f"[current working directory {self.cwd}]"):
                detail = ""
        named = _paths_in([self.locations, self.changes, self.raw_input])
        return PermissionRequest(
            id=request_id,
            title=self.title,
            kind=self.kind,
            command=command,
            diff=diff,
            detail=detail,
            paths=tuple(str(self.cwd / path) for path in dict.fromkeys(named)),
            options=tuple(
                PermissionOption(
                    id=string(option["optionId"]),
                    name=line(option.get("name")),
                    kind=option["kind"],
                )
                for option in mappings(params.get("options"))
                if option.get("kind") in get_args(OptionKind)
                and isinstance(option.get("optionId"), str)
            ),
        )

    def _description(self, content: list[Json]) -> str:
        """For a call that comes with no input: whatever is known that the title leaves out."""
        title = self.title
        is_cut = self.kind != "execute" and len(self.name) > LONGEST_LINE
        lines = [self.name] if is_cut else []
        lines += [string(member(item, "content", "text")) for item in content]
        if not all(path in title for path in self.paths):
            lines += self.paths
        return "\n".join(filter(None, lines))

    def _other_input(self, *, has_command: bool, has_diff: bool) -> str:
        """Whatever else changes what the call does, such as another folder or `replace_all`."""
        rest = self.raw_input
        if isinstance(rest, dict) and (has_command or has_diff):
            rest = {
                name: value
                for name, value in rest.items()
                if not (has_command and name in ("command", "description"))
                and not (has_diff and _EDIT_INPUT.fullmatch(name))
                and not (name in ("cwd", "workdir") and value == str(self.cwd))
                and value is not None
                and value is not False
            }
        if not rest:
            return ""
        text = rest if isinstance(rest, str) else json.dumps(rest, indent=2, ensure_ascii=False)
        return string(text)


def _paths_in(value: object) -> Iterator[str]:
    """Under any name such as `file_path` or `movePath`, at any depth."""
    pending = [value]
    while pending:
        if isinstance(each := pending.pop(), list):
            pending += each
        elif isinstance(each, dict):
            pending += each.values()
            yield from (
                string(it)
                for name, it in each.items()
                if name.lower().endswith("path") and string(it)
            )


def _is_diff(item: Json) -> bool:
    return item.get("type") == "diff"


def _command(value: object) -> str:
    if isinstance(value, list) and all(isinstance(word, str) for word in value):
        value = shlex.join(value)
    return string(value)
