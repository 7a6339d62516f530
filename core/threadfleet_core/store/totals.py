"""The fleet's metrics: one hash, to which every process adds what it has counted."""

import asyncio
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import NoReturn

import orjson
from redis.exceptions import ResponseError

from threadfleet_core.keys import Key
from threadfleet_core.logs import log
from threadfleet_core.metrics import Tally, Totals
from threadfleet_core.store.link import StoreRefused
from threadfleet_core.store.scripts import Scripts
from threadfleet_core.tasks import Tasks

INTERVAL = 3
LAST_SAVE_PATIENCE = 0.5


async def read_totals(scripts: Scripts) -> Totals:
    flat = await scripts.command("HGETALL", Key.METRICS)
    pairs = zip(flat[::2], flat[1::2], strict=True)
    return {tuple(orjson.loads(series)): float(total) for series, total in pairs}


class Reporter:
    def __init__(self, scripts: Scripts, tally: Tally) -> None:
        self._scripts, self._tally = scripts, tally
        self._idem, self._batch = f"metrics:{secrets.token_hex(8)}", 0

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        tasks = Tasks()
        tasks.start(self._keep_saving())
        try:
            yield
        finally:
            await tasks.finish()
            with suppress(TimeoutError):  # A count is not worth a late exit.
                await asyncio.wait_for(self.save(), LAST_SAVE_PATIENCE)

    async def save(self) -> None:
        amounts = {orjson.dumps(at).decode(): it for at, it in self._tally.take().items()}
        if not amounts:
            return
        self._batch += 1
        try:
            await self._scripts.run(
                "add_metrics", idem=self._idem, batch=self._batch, amounts=amounts
            )
        except (ResponseError, StoreRefused) as error:
            log.warning("metrics_dropped", reason=str(error))

    async def _keep_saving(self) -> NoReturn:
        while True:
            await asyncio.sleep(INTERVAL)
            await self.save()
