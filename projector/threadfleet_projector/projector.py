"""The `projector` process."""

import asyncio
import math
import time
from contextlib import suppress
from typing import NoReturn

import aiohttp

from threadfleet_core.keys import Key
from threadfleet_core.logs import log
from threadfleet_core.service import require_tokens, wrong_token
from threadfleet_core.settings.fleet import Settings
from threadfleet_core.store import Store
from threadfleet_core.store.link import StoreRefused
from threadfleet_core.store.presence import stay_present
from threadfleet_core.tasks import Tasks, alongside, wait_for
from threadfleet_core.upkeep import keep_up
from threadfleet_projector.delivery import Context, deliver
from threadfleet_projector.discord_api import DiscordApi, Request, Unanswered

MOST_CLAIMS = 200
CLAIM_BATCH = 20
# Nobody announces another projector's claims, so we look before one could run out.
LOOKS_PER_LEASE = 3
REFUSED_PAUSE = 1
STOP_PATIENCE = 3.5


async def serve(settings: Settings, store: Store, stopping: asyncio.Event) -> None:
    tokens = require_tokens(settings)
    async with aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=MOST_CLAIMS, keepalive_timeout=60),
        timeout=aiohttp.ClientTimeout(
            total=settings.discord.request_timeout, ceil_threshold=math.inf
        ),
        cookie_jar=aiohttp.DummyCookieJar(),
    ) as http:
        apis = {name: DiscordApi(http, settings.discord_api_url, it) for name, it in tokens.items()}
        for account, api in apis.items():
            await _check_token(account, api)
        await Projector(Context(settings, store, apis, stopping)).run()


async def _check_token(account: str, api: DiscordApi) -> None:
    with suppress(Unanswered):  # Discord being down is no reason not to start.
        response = await api.send(Request("GET", "/users/@me"))
        if response.status == 401:
            raise wrong_token(account)
        api.bot_id = response.data.get("id", "")


class Projector:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._deliveries = Tasks()
        self._look_at = 0.0
        self._look_sooner = asyncio.Event()

    async def run(self) -> None:
        store = self._context.store
        ready = store.listen(Key.READY.under(store.prefix), self._on_ready, self._look_in)
        present = stay_present(store.scripts, self._context.settings.recovery.lease, "projector")
        try:
            async with alongside(present, ready, self._claim_work(), keep_up(store)):
                log.info("projector_started")
                await self._context.stopping.wait()
                await self._deliveries.finish(STOP_PATIENCE)
        finally:
            await self._deliveries.finish()

    def _on_ready(self, millis: str) -> None:
        self._look_in(float(millis) / 1000)

    def _look_in(self, seconds: float = 0) -> None:
        if (moment := time.monotonic() + seconds) < self._look_at:
            self._look_at = moment
            self._look_sooner.set()

    async def _claim_work(self) -> NoReturn:
        lease = self._context.settings.recovery.lease
        while True:
            # The loop's timers count whole milliseconds.
            while (wait := self._look_at - time.monotonic()) > 0:
                self._look_sooner.clear()
                await wait_for(self._look_sooner, wait + 0.001)
            self._look_at = time.monotonic() + lease / LOOKS_PER_LEASE
            room = min(CLAIM_BATCH, MOST_CLAIMS - len(self._deliveries))
            if not room:
                self._look_in(0.02)
            elif not self._context.stopping.is_set():
                await self._claim(room)

    async def _claim(self, room: int) -> None:
        try:
            claims, next_in = await self._context.store.deliveries.claim(room)
        except StoreRefused:
            claims, next_in = [], REFUSED_PAUSE
        for claim in claims:
            self._deliveries.start(deliver(self._context, claim))
        if next_in is not None:
            self._look_in(next_in)
