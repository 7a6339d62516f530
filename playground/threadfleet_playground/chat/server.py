"""The page's files, its feed and its actions, behind a check of who is asking."""

import asyncio
import contextlib
from functools import partial
from pathlib import Path

import orjson
from aiohttp import web
from aiohttp.typedefs import Handler

from ..discord import ApiError, FakeDiscord
from . import actions, view

STATIC = Path(__file__).with_name("static")
FRAME_S = 0.03  # a burst of changes is drawn once
PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "Cache-Control": "no-cache",
}


def mount(discord: FakeDiscord) -> None:
    """Add the page at /chat. Call this before `discord.start()`."""
    discord.app.middlewares.append(_only_local_pages)
    discord.app.router.add_get("/chat", _page)
    discord.app.router.add_static("/chat/static", STATIC)
    discord.app.router.add_get("/chat/feed", partial(_feed, discord))
    discord.app.router.add_post("/chat/act", partial(_act, discord))


@web.middleware
async def _only_local_pages(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Keep other sites in the same browser out.

    This covers the API and the gateway too: the token is no secret, and a message can make an
    agent run commands. The port is not checked, so that a forwarded one works.
    """
    is_local = request.host.partition(":")[0] in ("127.0.0.1", "localhost")
    if not is_local or request.headers.get("Origin") not in (None, f"http://{request.host}"):
        raise web.HTTPForbidden(text="The playground answers only its own page, on localhost.")
    return await handler(request)


async def _page(_: web.Request) -> web.FileResponse:
    return web.FileResponse(STATIC / "index.html", headers=PAGE_HEADERS)


async def _feed(discord: FakeDiscord, request: web.Request) -> web.WebSocketResponse:
    socket = web.WebSocketResponse(compress=False)
    await socket.prepare(request)
    pushing = asyncio.create_task(_push(discord, request.query.get("channel", ""), socket))
    try:
        await socket.receive()  # the page sends nothing, so this returns when it leaves
    finally:
        pushing.cancel()
    return socket


async def _push(discord: FakeDiscord, channel_id: str, socket: web.WebSocketResponse) -> None:
    shown = b""
    with contextlib.suppress(ConnectionError):
        while True:
            change = discord.state.next_change()
            if (current := orjson.dumps(view.snapshot(discord, channel_id))) != shown:
                await socket.send_str((shown := current).decode())
            await asyncio.sleep(FRAME_S)
            await change.wait()


async def _act(discord: FakeDiscord, request: web.Request) -> web.Response:
    try:
        return web.json_response(await actions.perform(discord, await request.json()))
    except (ApiError, LookupError, ValueError, TimeoutError) as error:
        return web.json_response({"error": str(error)}, status=400)
    except web.HTTPRequestEntityTooLarge:
        return web.json_response({"error": "Those files are too large."}, status=413)
