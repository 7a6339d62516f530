"""Anthropic's Messages API."""

import json

from aiohttp import web

from tests.support.mock_model.script import Call, Message, Request
from tests.support.mock_model.wire import new_id, stream, text_of

PATH = "/v1/messages"


def read(body):
    messages = [each for message in body["messages"] for each in _messages(message)]
    return Request(messages, [tool["name"] for tool in body.get("tools", [])], body)


def _messages(message):
    content = message["content"]
    for block in content if isinstance(content, list) else []:
        if block["type"] == "tool_result":
            yield Message("result", text_of(block.get("content", "")))
    yield Message(message["role"], text_of(content))


def wrong_key():
    return _error(401, "authentication_error", "invalid x-api-key")


def bad_request(message):
    return _error(400, "invalid_request_error", message)


def _error(status, kind, message):
    body = {"type": "error", "error": {"type": kind, "message": message}}
    return web.json_response(body, status=status)


async def respond(http, request, reply):
    return await stream(http, _events(request.body["model"], reply))


async def _events(model, reply):
    usage = {"input_tokens": 100, "output_tokens": 10}
    message = {"id": new_id("msg"), "type": "message", "role": "assistant", "model": model}
    yield {"type": "message_start", "message": message | {"content": [], "usage": usage}}
    if isinstance(reply, Call):
        yield _start(type="tool_use", id=new_id("toolu"), name=reply.tool, input={})
        yield _delta(type="input_json_delta", partial_json=json.dumps(reply.arguments))
    else:
        yield _start(type="text", text="")
        async for word in reply.words():
            yield _delta(type="text_delta", text=word)
    yield {"type": "content_block_stop", "index": 0}
    reason = "tool_use" if isinstance(reply, Call) else "end_turn"
    yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}
    yield {"type": "message_stop"}


def _start(**block):
    return {"type": "content_block_start", "index": 0, "content_block": block}


def _delta(**delta):
    return {"type": "content_block_delta", "index": 0, "delta": delta}
