"""The fleet's state in Redis. Each method is one script: atomic, and safe to repeat."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial
from typing import NoReturn

from redis.asyncio import ConnectionPool
from redis.exceptions import AuthenticationError, BusyLoadingError, ResponseError

from threadfleet_core.errors import SetupError
from threadfleet_core.keys import Key
from threadfleet_core.settings.fleet import Settings
from threadfleet_core.store.approvals import Approvals
from threadfleet_core.store.bindings import Bindings
from threadfleet_core.store.deliveries import Deliveries
from threadfleet_core.store.leases import Leases
from threadfleet_core.store.link import Link, StoreRefused, address, connection_pool
from threadfleet_core.store.runs import Runs
from threadfleet_core.store.scripts import Scripts
from threadfleet_core.store.sessions import Sessions
from threadfleet_core.store.snapshots import SavedSnapshots
from threadfleet_core.store.subscription import listen

FORMAT = 1
START_PATIENCE = 5


class Store:
    def __init__(self, pool: ConnectionPool, settings: Settings) -> None:
        self._pool = pool
        self.prefix = settings.store.prefix
        self.has_password = bool(pool.connection_kwargs.get("password"))
        self.link = Link(pool)
        self.scripts = Scripts(self.link, settings)
        self.sessions = Sessions(self.scripts)
        self.runs = Runs(self.scripts)
        self.approvals = Approvals(self.scripts)
        self.bindings = Bindings(self.scripts)
        self.leases = Leases(self.scripts)
        self.snapshots = SavedSnapshots(self.scripts)
        self.deliveries = Deliveries(self.scripts)

    async def listen(
        self, channel: str, on_message: Callable[[str], object], on_subscribed: Callable[[], object]
    ) -> NoReturn:
        await listen(self._pool, channel, on_message=on_message, on_subscribed=on_subscribed)

    async def check_format(self) -> None:
        name = Key.FORMAT.under(self.prefix)
        found = await self.link.call("GET", name)
        if found is None:
            await self.link.call("SET", name, FORMAT, "NX")
        elif found != str(FORMAT):
            raise SetupError(
                f"Redis holds data in format {found}, and this Threadfleet knows format {FORMAT}. "
                "Upgrade it, or choose another store.prefix."
            )


@asynccontextmanager
async def open_store(settings: Settings, *, any_format: bool = False) -> AsyncIterator[Store]:
    """Redis must answer now. If it goes away later, calls wait until it is back.

    With `any_format`, the format is neither checked nor recorded: the data may be damaged or newer.
    """
    url = settings.redis_url.get_secret_value()
    store = Store(
        connection_pool(url, decode_responses=True, encoding_errors="surrogateescape"), settings
    )
    try:
        await _greet(
            store,
            address(url),
            partial(store.link.call, "PING") if any_format else store.check_format,
        )
        yield store
    finally:
        await store.link.close()


async def _greet(store: Store, place: str, ask: Callable[[], Awaitable[None]]) -> None:
    while True:
        try:
            return await asyncio.wait_for(ask(), START_PATIENCE)
        except (TimeoutError, ResponseError, StoreRefused) as error:
            if not isinstance(store.link.problem, BusyLoadingError):  # then it is on its way
                raise _unusable(place, store.link.problem or error) from None


def _unusable(place: str, problem: Exception) -> SetupError:
    if isinstance(problem, AuthenticationError):
        return SetupError(f"Redis at {place} refused the login. Check the password in REDIS_URL.")
    if "CERTIFICATE_VERIFY_FAILED" in str(problem):
        return SetupError(
            f"Redis at {place} has a certificate that cannot be verified. Add ?ssl_ca_certs=FILE "
            "to REDIS_URL or, for a self-signed one such as Heroku's, ?ssl_cert_reqs=none."
        )
    reason = str(problem).rstrip(".") or "no reply"
    return SetupError(f"Cannot use Redis at {place} ({reason}). Start it, or correct REDIS_URL.")
