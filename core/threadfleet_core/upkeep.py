"""Work that falls due with time. Workers and projectors both do it, so either may be absent."""

import asyncio
import math
from typing import NoReturn

from redis.exceptions import ResponseError

from threadfleet_core.logs import log
from threadfleet_core.store import Store
from threadfleet_core.store.link import StoreRefused

# Each sweep says when the next is due. What is scheduled in between is rarely due sooner than this.
LONGEST_PAUSE = 3


async def keep_up(store: Store) -> NoReturn:
    while True:
        try:
            pause = (await store.scripts.run("sweep")).get("next_in", math.inf) / 1000
        except (ResponseError, StoreRefused) as error:
            log.error("sweep_failed", reason=str(error))
            pause = LONGEST_PAUSE
        await asyncio.sleep(min(pause, LONGEST_PAUSE))
