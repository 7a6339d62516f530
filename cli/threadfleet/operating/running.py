"""What the operator's commands share: the settings, the store, and a quiet standard output."""

import asyncio
import re
import secrets
import sys
from collections.abc import Awaitable, Callable
from functools import wraps
from typing import Any, NamedTuple

import click
import structlog
from pydantic import ValidationError
from redis.exceptions import ResponseError

from threadfleet.operating.output import safe
from threadfleet_core.errors import Refusal, SetupError
from threadfleet_core.records import Overview
from threadfleet_core.settings.fleet import Settings
from threadfleet_core.settings.load import load_settings
from threadfleet_core.store import Store, open_store
from threadfleet_core.store.link import StoreRefused
from threadfleet_core.store.operations import Operations


class Fleet(NamedTuple):
    settings: Settings
    store: Store
    operations: Operations

    async def session(self, name: str) -> Overview:
        if found := await self.store.sessions.find(name):
            return found
        raise Refusal(f"No session has the id or label {safe(name)}. See `threadfleet sessions`.")


def discord_id(_: click.Context, __: click.Parameter, text: str | None) -> str | None:
    if text is not None and not re.fullmatch(r"[0-9]{1,20}", text):
        raise click.BadParameter("give a Discord id, which is a long number.")
    return text


def new_idem() -> str:
    return f"cli:{secrets.token_hex(8)}"


def log_to_stderr(level: str = "warning") -> None:
    structlog.configure(
        processors=[structlog.processors.LogfmtRenderer(key_order=["event"])],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.PrintLoggerFactory(sys.stderr),
    )


def on_fleet(command: Callable[..., Awaitable[None]]) -> Callable[..., None]:
    """Makes a click callback of a coroutine whose first argument is the Fleet."""

    async def run(options: dict[str, Any]) -> None:
        settings = load_settings()
        async with open_store(settings) as store:
            await command(Fleet(settings, store, Operations(store.scripts)), **options)

    @wraps(command)
    def callback(**options: Any) -> None:
        log_to_stderr()
        try:
            asyncio.run(run(options))
        except (StoreRefused, ResponseError, ValidationError) as error:
            reason = safe(str(error).partition("\n")[0])
            raise SetupError(f"That failed ({reason}). Run `threadfleet doctor`.") from None

    return callback
