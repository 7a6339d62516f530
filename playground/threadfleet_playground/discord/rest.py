"""The path of a REST request: parse, authorise, limit, strike, handle, record."""

import asyncio
from collections.abc import Mapping
from functools import partial
from http import HTTPStatus
from typing import Any

import orjson
from aiohttp import web

from .calls import Call
from .errors import ApiError, invalid_form, refusal
from .faults import Fault, Faults
from .objects import Json, text_of
from .rate_limits import RateLimits, too_many
from .routes import ROUTES, Request, Route
from .state import State, Upload

PREFIX = "/api/v10"
_BOT_WRITES = ("create_message", "update_message")
_WEBHOOK_WRITES = ("execute_webhook", "update_webhook_message")


def _plain_error(status: int) -> ApiError:
    return ApiError(status, 0, f"{status}: {HTTPStatus(status).phrase}")


def _not_found(_: Request) -> None:
    raise _plain_error(404)


class Rest:
    def __init__(self, state: State, faults: Faults, limits: RateLimits, calls: list[Call]) -> None:
        self._state = state
        self._faults = faults
        self._limits = limits
        self._calls = calls

    def mount(self, app: web.Application) -> None:
        for route in (*ROUTES, Route("*", "/{path:.*}", _not_found, public=True)):
            app.router.add_route(route.method, PREFIX + route.path, partial(self._serve, route))

    async def _serve(self, route: Route, http: web.Request) -> web.Response:
        path = http.rel_url.raw_path.removeprefix(PREFIX)
        call = Call(http.method, path, route.name, dict(http.query))
        self._calls.append(call)
        # discord.py needs the type without a charset, and takes a 429 without Via for a ban.
        headers = {"Content-Type": "application/json", "Via": "1.1 google"}
        try:
            result = await self._answer(route, http, call, headers)
            call.status = 204 if result is None else route.status
        except ApiError as error:
            call.status, result = error.status, error.body
            headers |= error.headers
        except ConnectionError:
            if http.transport:
                http.transport.abort()
            return web.Response()
        finally:
            self._state.changed()
        if result is None:
            del headers["Content-Type"]
        else:
            call.raw_response = orjson.dumps(result)
        return web.Response(status=call.status, body=call.raw_response, headers=headers)

    async def _answer(
        self, route: Route, http: web.Request, call: Call, headers: dict[str, str]
    ) -> Any:
        call.body, uploads = await _read(http)
        call.channel_id = self._channel_of(http.match_info, call.query)
        if self._faults.latency_s:
            await asyncio.sleep(self._faults.latency_s)
        if self._faults.outage:
            call.fault = "outage"
            raise ConnectionAbortedError
        scheme, _, token = http.headers.get("Authorization", "").partition(" ")
        bot = self._state.bot_with(token) if scheme == "Bot" and not route.public else None
        if not bot and not route.public:
            raise _plain_error(401)
        call.bot_id = bot.id if bot else None
        headers |= self._spend(call, http.match_info)
        body = {} if call.body is None else call.body
        if not isinstance(body, route.body_type):
            raise invalid_form("body", "MODEL_TYPE_CONVERT", "The body has the wrong JSON type.")

        fault = self._faults.draw(route.name, call.channel_id, _text_in(body))
        is_late = fault is not None and fault.kind.endswith("_after")
        if fault and not is_late:
            await self._strike(fault, call)
        request = Request(self._state, bot, http.match_info, call.query, body, uploads)
        try:
            return route.handler(request)
        finally:
            if fault and is_late:
                await self._strike(fault, call)

    async def _strike(self, fault: Fault, call: Call) -> None:
        call.fault = fault.kind
        self._state.changed()
        match fault.kind:
            case "drop_before" | "drop_after":
                raise ConnectionAbortedError
            case "error_before" | "error_after":
                raise _plain_error(fault.status)
            case "hang_before" | "hang_after":
                await self._faults.stall(fault)
            case _:
                wait_s = 0.1 if fault.seconds is None else fault.seconds
                raise too_many(wait_s, is_global=fault.kind == "global_rate_limit")

    def _spend(self, call: Call, args: Mapping[str, str]) -> dict[str, str]:
        limits = self._limits
        if call.bot_id:
            limits.spend_global(call.bot_id)
            if call.route in _BOT_WRITES:
                owner = call.bot_id, args["channel_id"]
                return limits.spend_bucket(limits.per_channel, "message-writes", *owner)
        elif call.route in _WEBHOOK_WRITES and args["webhook_id"] in self._state.webhooks:
            return limits.spend_bucket(limits.per_webhook, "webhook-writes", args["webhook_id"])
        return {}

    def _channel_of(self, args: Mapping[str, str], query: Mapping[str, str]) -> str | None:
        if interaction := self._state.interactions.get(args.get("token", "")):
            return interaction.channel_id
        if webhook := self._state.webhooks.get(args.get("webhook_id", "")):
            return query.get("thread_id") or str(webhook["channel_id"])
        return args.get("channel_id")


def _text_in(body: Any) -> str:
    """The text of the message in a request, wherever that kind of request keeps it."""
    if not isinstance(body, dict):
        return ""
    return text_of(body.get("data") or body.get("message") or body)


async def _read(http: web.Request) -> tuple[Any, list[Upload]]:
    try:
        if http.content_type != "multipart/form-data":
            raw = await http.read()
            return orjson.loads(raw) if raw else None, []
        body: Json = {}
        uploads = []
        for name, part in (await http.post()).items():
            if isinstance(part, web.FileField):
                with part.file:
                    uploads.append(Upload(part.filename, part.file.read()))
            elif name == "payload_json":
                body |= orjson.loads(part)
            else:
                body[name] = part
        return body, uploads
    except web.HTTPRequestEntityTooLarge:
        raise refusal(40005) from None
    except ValueError:
        raise refusal(50109) from None
