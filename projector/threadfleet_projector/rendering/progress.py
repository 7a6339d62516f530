"""What the agent is doing: its tool calls, its plan and its status lines."""

from collections.abc import Sequence
from dataclasses import dataclass

from threadfleet_core.events import PlanStep, Status, ToolCall
from threadfleet_core.markdown import code, plain
from threadfleet_projector.rendering.posts import fitted

_TOOL_MARKS = {"completed": "✓", "failed": "✗"}
_STEP_MARKS = {"completed": "☑", "in_progress": "▸"}
_LONGEST_PLAN = 1200
_LONGEST_STEP = 120


@dataclass(slots=True)
class Tools:
    """Any number of tool calls as one line: the latest, and a count."""

    line: str = ""
    calls: int = 0
    failed: int = 0
    last_failed: str = ""

    def note(self, call: ToolCall, limit: int) -> None:
        if call.tag == "tool_call" or not self.calls:
            self.calls += 1
        if call.status == "failed" and call.id != self.last_failed:
            self.failed += 1
            self.last_failed = call.id
        start = f"-# {_TOOL_MARKS.get(call.status, '▸')} "
        count = ""
        if self.calls > 1:
            count = f" · {self.calls} calls" + (f", {self.failed} failed" if self.failed else "")
        escape = code if call.kind == "execute" else plain
        title = fitted(call.title.strip() or "Tool call", limit - len(start + count), escape)
        self.line = start + title + count


def status_line(status: Status, limit: int) -> str:
    return "-# " + fitted(status.text.strip() or status.tag.replace("_", " "), limit - 3)


def checklist(steps: Sequence[PlanStep], limit: int) -> str:
    """The plan. When it is too long, the part around the first open step."""
    is_done = [step.status == "completed" for step in steps]
    heading = f"**Plan** · {sum(is_done)} of {len(steps)} done"
    room = min(limit, _LONGEST_PLAN) - len(heading) - 2 * len("\n-# 10000 earlier")
    lines = [_step_line(step, min(room, _LONGEST_STEP) - 1) for step in steps]

    first = last = is_done.index(False) if False in is_done else len(steps) - 1
    while last < len(lines) and (room := room - len(lines[last]) - 1) >= 0:
        last += 1
    while first > 0 and (room := room - len(lines[first - 1]) - 1) >= 0:
        first -= 1
    earlier = [f"-# {first} earlier"] if first else []
    later = [f"-# {len(lines) - last} more"] if last < len(lines) else []
    return "\n".join([heading, *earlier, *lines[first:last], *later])


def _step_line(step: PlanStep, limit: int) -> str:
    text = fitted(step.text, limit - len("▸ ****"))
    if text and step.status == "in_progress":
        text = f"**{text}**"
    return f"{_STEP_MARKS.get(step.status, '☐')} {text}".rstrip()
