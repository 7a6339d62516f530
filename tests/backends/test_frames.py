"""However the bytes are cut, the same words come out in the same order."""

import asyncio
import json

import pytest

from threadfleet_workers.backends.frames import read_frames


def chunk(text, tag="agent_message_chunk", agent="a", **fields):
    update = {"sessionUpdate": tag, "content": {"type": "text", "text": text}, **fields}
    return {"agent": agent, "method": "session/update", "params": {"update": update}}


def lines(*frames):
    return b"".join(json.dumps(frame).encode() + b"\n" for frame in frames)


async def read(*pieces):
    async def collect():
        return [frame async for frame in read_frames(pipe)]

    pipe = asyncio.StreamReader()
    reading = asyncio.create_task(collect())
    for piece in pieces:
        pipe.feed_data(piece)
        await asyncio.sleep(0)
    pipe.feed_eof()
    return await reading


async def test_chunks_that_arrive_together_are_joined():
    assert await read(lines(*map(chunk, "abc")), lines(chunk("d"))) == [chunk("abc"), chunk("d")]


@pytest.mark.parametrize(
    "between",
    [
        chunk("x", agent="b"),
        chunk("x", tag="agent_thought_chunk"),
        chunk("x", messageId="next"),
        chunk(7),
        {"id": 1, "result": {}},
    ],
)
async def test_nothing_else_is_joined(between):
    frames = [chunk("a"), between, chunk("b")]
    assert await read(lines(*frames)) == frames


async def test_a_cut_at_any_byte_loses_nothing():
    data = lines({"id": 1}) + b'junk\n\xff\n{"id": "\\ud83d \xc3\xa9"}\n{"id": 3}'
    for at in range(len(data)):
        assert await read(data[:at], data[at:]) == [{"id": 1}, {"id": "\ufffd é"}, {"id": 3}]


async def test_a_whole_line_does_not_wait_for_the_rest_of_the_next():
    pipe = asyncio.StreamReader()
    pipe.feed_data(lines({"id": 1}) + b"stray output")
    assert await anext(read_frames(pipe)) == {"id": 1}
