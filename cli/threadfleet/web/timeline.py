"""A session's latest events, each as a few words."""

from typing import Any

import orjson

from threadfleet_core.keys import Key
from threadfleet_core.store.scripts import Scripts

LATEST = 200
LONGEST_TEXT = 2000
# The fields worth reading, in this order, of whichever event has them. A file's bytes are not.
TELLING = (
    *("name", "task", "title", "command", "text", "status", "outcome", "answer"),
    *("stop_reason", "cancel_reason", "reason", "code", "cause", "hint"),
)


async def timeline(scripts: Scripts, session: str, after: str) -> list[dict[str, str]]:
    """Oldest first."""
    span = ("+", f"({after}", "COUNT", LATEST)
    entries = await scripts.command("XREVRANGE", Key.EVENTS, session, then=span)
    return [_moment(entry, flat) for entry, flat in reversed(entries)]


def _moment(entry: str, flat: list[str]) -> dict[str, str]:
    fields = dict(zip(flat[::2], flat[1::2], strict=True))
    try:
        data: dict[str, Any] = dict(orjson.loads(fields.get("data", "")))
    except (ValueError, TypeError):
        data = {"text": "(unreadable)"}
    text = " · ".join(str(data[name]) for name in TELLING if data.get(name))
    text = "\n" * bool(data.get("starts_message")) + text
    is_thought = data.get("tag") == "agent_thought_chunk"
    return {
        "id": entry,
        "type": "thought" if is_thought else fields.get("type", ""),
        "run": fields.get("run", ""),
        "text": text[:LONGEST_TEXT] + "…" * (len(text) > LONGEST_TEXT),
    }
