"""Listens on `PORT` until it is told to stop."""

import asyncio
import logging

from aiohttp import web
from aiohttp.typedefs import Handler
from redis.exceptions import ResponseError

from threadfleet.web import views
from threadfleet.web.access import require_token
from threadfleet_core.errors import SetupError
from threadfleet_core.logs import log
from threadfleet_core.settings.fleet import Settings
from threadfleet_core.store import Store
from threadfleet_core.store.link import StoreRefused

REDIS_PATIENCE = 2
HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}
# aiohttp would quote a malformed request in the log, token and all.
SILENT = logging.Logger(__name__, level=logging.CRITICAL)


async def serve(settings: Settings, store: Store, stopping: asyncio.Event) -> None:
    guard = require_token(settings.web.token, open_paths=("/healthz", "/readyz"))
    app = web.Application(middlewares=[guard, _explain_failures])
    app[views.STORE] = store
    app.add_routes(views.routes)
    app.on_response_prepare.append(_add_headers)
    runner = web.AppRunner(app, access_log=None, logger=SILENT, shutdown_timeout=REDIS_PATIENCE)
    await runner.setup()
    try:
        await _listen(runner, settings.web.host, settings.port)
        log.info("web_started", port=settings.port, dashboard=bool(settings.web.token))
        await stopping.wait()
    finally:
        await runner.cleanup()


async def _listen(runner: web.AppRunner, host: str, port: int) -> None:
    try:
        await web.TCPSite(runner, host, port).start()
    except OSError as error:
        raise SetupError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. Change PORT or web.host."
        ) from None


@web.middleware
async def _explain_failures(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        async with asyncio.timeout(REDIS_PATIENCE):
            return await handler(request)
    except TimeoutError:
        return views.verdict(["Redis does not answer."])
    except (ResponseError, StoreRefused) as error:
        log.error("web_read_failed", reason=str(error))
        return views.verdict(["Redis refused a read. The web process's log says why."])
    except web.HTTPException:
        raise
    except Exception:
        log.exception("web_request_failed")
        raise


async def _add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(HEADERS)
