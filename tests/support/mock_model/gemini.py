"""Google's Gemini API."""

import json

from aiohttp import web

from tests.support.mock_model.script import Call, Message, Request
from tests.support.mock_model.wire import stream, text_of

PATH = "/v1beta/models/{model}:streamGenerateContent"


def read(body):
    messages = [each for content in body["contents"] for each in _messages(content)]
    groups = [tool.get("functionDeclarations", []) for tool in body.get("tools", [])]
    return Request(messages, [tool["name"] for group in groups for tool in group], body)


def _messages(content):
    for part in content["parts"]:
        if "functionResponse" in part:
            response = part["functionResponse"]["response"]
            yield Message("result", response.get("output") or json.dumps(response))
    yield Message("assistant" if content["role"] == "model" else "user", text_of(content["parts"]))


def wrong_key():
    return bad_request("API key not valid. Please pass a valid API key.")


def bad_request(message):
    error = {"code": 400, "status": "INVALID_ARGUMENT", "message": message}
    return web.json_response({"error": error}, status=400)


async def respond(http, _request, reply):
    return await stream(http, _events(reply))


async def _events(reply):
    if isinstance(reply, Call):
        yield _chunk({"functionCall": {"name": reply.tool, "args": reply.arguments}})
    else:
        async for word in reply.words():
            yield _chunk({"text": word})
    usage = {"promptTokenCount": 100, "candidatesTokenCount": 10, "totalTokenCount": 110}
    yield _chunk({"text": ""}, finishReason="STOP") | {"usageMetadata": usage}


def _chunk(part, **more):
    return {"candidates": [{"content": {"role": "model", "parts": [part]}, **more}]}
