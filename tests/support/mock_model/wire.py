"""What the three APIs have in common."""

import json
from contextlib import suppress
from uuid import uuid4

from aiohttp import web


def new_id(prefix):
    return f"{prefix}_{uuid4().hex}"


def text_of(content):
    """The text in a string or in a list of content blocks."""
    if isinstance(content, str):
        return content
    return "\n".join(block["text"] for block in content if "text" in block)


async def stream(http, events):
    response = web.StreamResponse(headers={"content-type": "text/event-stream"})
    await response.prepare(http)
    with suppress(ConnectionError):  # An agent hangs up when its turn is cancelled.
        async for event in events:
            name = f"event: {event['type']}\n" if "type" in event else ""
            await response.write(f"{name}data: {json.dumps(event)}\n\n".encode())
    return response
