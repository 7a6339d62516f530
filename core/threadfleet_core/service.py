"""What the Procfile's processes share: logs, metrics, signals, the store, and a clean way out."""

import asyncio
import gc
import signal
from collections.abc import Awaitable, Callable

import uvloop

from threadfleet_core import masking
from threadfleet_core.errors import SetupError
from threadfleet_core.logs import configure_logs, log, tally
from threadfleet_core.settings.fleet import MAIN_ACCOUNT, Settings
from threadfleet_core.settings.variables import environment
from threadfleet_core.store import Store, open_store
from threadfleet_core.store.totals import Reporter

Serve = Callable[[Settings, Store, asyncio.Event], Awaitable[None]]
"""Works until the event is set, then winds down."""


def run_service(name: str, serve: Serve, settings: Settings) -> None:
    masking.known.set(masking.secret_values(settings, environment()))
    configure_logs(name, settings.log_level)
    gc.freeze()  # Imports are done; later collections need not walk them again.
    try:
        uvloop.run(_run(serve, settings))
    except* SetupError as errors:
        first: BaseException = errors
        while isinstance(first, BaseExceptionGroup):
            first = first.exceptions[0]
        raise first from None


async def _run(serve: Serve, settings: Settings) -> None:
    stopping = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)
    async with open_store(settings) as store, Reporter(store.scripts, tally).running():
        await serve(settings, store, stopping)
    log.info("stopped")


def require_tokens(settings: Settings) -> dict[str, str]:
    if not settings.tokens:
        raise SetupError(
            "DISCORD_TOKEN is not set. Copy it from Bot > Reset Token in Discord's Developer "
            "Portal, or run `threadfleet dev` to try the playground without one."
        )
    return settings.tokens


def wrong_token(account: str) -> SetupError:
    name = "DISCORD_TOKEN" if account == MAIN_ACCOUNT else f"accounts.{account}.token"
    return SetupError(
        f"Discord rejected {name}. Copy a new one from Bot > Reset Token in its Developer Portal."
    )
