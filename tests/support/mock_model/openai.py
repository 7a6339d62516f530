"""OpenAI's Responses API."""

import json

from aiohttp import web

from tests.support.mock_model.script import Call, Message, Request
from tests.support.mock_model.wire import new_id, stream, text_of

PATH = "/v1/responses"
NAMESPACE = "::"


def read(body):
    messages = [message for item in body["input"] if (message := _message(item))]
    return Request(messages, list(_tool_names(body.get("tools", []))), body)


def _message(item):
    match item:
        case {"type": "function_call"}:
            return Message("assistant", "")
        case {"type": "function_call_output", "output": output}:
            return Message("result", text_of(output))
        case {"role": "user" | "assistant" as role, "content": content}:
            return Message(role, text_of(content))
    return None


def _tool_names(tools):
    for tool in tools:
        if tool["type"] == "namespace":
            yield from (tool["name"] + NAMESPACE + name for name in _tool_names(tool["tools"]))
        elif tool["type"] == "function":
            yield tool["name"]


async def refuse_websocket(_):
    """Codex tries a WebSocket first. This status makes it use HTTP at once."""
    raise web.HTTPUpgradeRequired


def wrong_key():
    return _error(401, "invalid_api_key", "Incorrect API key provided.")


def bad_request(message):
    return _error(400, None, message)


def _error(status, code, message):
    error = {"type": "invalid_request_error", "code": code, "message": message}
    return web.json_response({"error": error}, status=status)


async def respond(http, _request, reply):
    return await stream(http, _events(reply))


async def _events(reply):
    response = {"id": new_id("resp")}
    yield {"type": "response.created", "response": response}
    if isinstance(reply, Call):
        item = _function_call(reply)
    else:
        item = {"type": "message", "id": new_id("msg"), "role": "assistant", "content": []}
        yield {"type": "response.output_item.added", "output_index": 0, "item": item}
        async for word in reply.words():
            yield {"type": "response.output_text.delta", "item_id": item["id"], "delta": word}
        item = item | {"content": [{"type": "output_text", "text": reply.text}]}
    yield {"type": "response.output_item.done", "output_index": 0, "item": item}
    usage = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}
    yield {"type": "response.completed", "response": response | {"usage": usage}}


def _function_call(call):
    namespace, _, name = call.tool.rpartition(NAMESPACE)
    return {
        "type": "function_call",
        "call_id": new_id("call"),
        "namespace": namespace or None,
        "name": name,
        "arguments": json.dumps(call.arguments),
    }
