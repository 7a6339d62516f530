"""A store for those who only look, at data that may be damaged or of a newer format."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from threadfleet_core.settings.fleet import Settings
from threadfleet_core.store import Store, _greet
from threadfleet_core.store.link import address, connection_pool


class _AnyFormat(Store):
    async def check_format(self) -> None:
        await self.link.call("PING")


@asynccontextmanager
async def open_unchecked(settings: Settings) -> AsyncIterator[Store]:
    """Like `open_store`, but it neither checks the format nor records it."""
    url = settings.redis_url.get_secret_value()
    pool = connection_pool(url, decode_responses=True, encoding_errors="surrogateescape")
    store = _AnyFormat(pool, settings)
    try:
        await _greet(store, address(url))
        yield store
    finally:
        await store.link.close()
