"""Work that falls due with time. Workers and projectors both do it, so either may be absent."""

import asyncio
from typing import NoReturn

from redis.exceptions import ResponseError

from threadfleet_core.logs import log
from threadfleet_core.store import Store
from threadfleet_core.store.link import StoreRefused

INTERVAL = 1


async def keep_up(store: Store) -> NoReturn:
    while True:
        try:
            while (await store.scripts.run("sweep"))["more"]:
                pass
        except (ResponseError, StoreRefused) as error:
            log.error("sweep_failed", reason=str(error))
        await asyncio.sleep(INTERVAL)
