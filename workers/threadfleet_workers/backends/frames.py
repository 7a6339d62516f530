"""JSON lines from an agent, or from the acpx host on its behalf."""

import asyncio
import re
from collections.abc import AsyncIterator, Iterator
from itertools import groupby

import orjson

from threadfleet_workers.backends.acp_json import Json, mapping, member, string

_READ_SIZE = 1 << 16
_CHUNKS = ("agent_message_chunk", "agent_thought_chunk")
# An agent that cuts its text into chunks may cut a surrogate pair too.
_ESCAPE = re.compile(rb"\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)", re.IGNORECASE)


async def read_frames(pipe: asyncio.StreamReader) -> AsyncIterator[Json]:
    """Raises ValueError for a line over the pipe's limit."""
    begun = b""
    while data := await (pipe.readline() if begun else pipe.read(_READ_SIZE)):
        *lines, begun = (begun + data).split(b"\n")
        for frame in _joined(lines):
            yield frame
    for frame in _joined([begun]):
        yield frame


def _joined(lines: list[bytes]) -> Iterator[Json]:
    """Chunks of one message that arrive together go on as one, and then cost as one."""
    for message, group in groupby(filter(None, map(_parse, lines)), key=_message_of):
        frames = list(group)
        if message and len(frames) > 1:
            contents = [frame["params"]["update"]["content"] for frame in frames]
            contents[0]["text"] = "".join(content["text"] for content in contents)
            del frames[1:]
        yield from frames


def _message_of(frame: Json) -> tuple[object, ...] | None:
    """For a chunk of plain text, what it belongs to."""
    update = mapping(member(frame, "params", "update"))
    tag, content = update.get("sessionUpdate"), mapping(update.get("content"))
    if tag in _CHUNKS and content.get("type") == "text" and isinstance(content.get("text"), str):
        return frame.get("agent"), string(frame.get("method")), tag, string(update.get("messageId"))
    return None


def _parse(line: bytes) -> Json:
    """Nothing for a banner, or a tool's stray output."""
    try:
        return mapping(orjson.loads(line))
    except orjson.JSONDecodeError:
        mended = _ESCAPE.sub(lambda escape: rb"\ufffd" if escape[1] else escape[0], line)
        return {} if mended == line else _parse(mended)
