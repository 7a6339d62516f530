"""The web server in the test's process, on a store that the test plays by hand."""

import asyncio
from contextlib import asynccontextmanager, suppress

import aiohttp

from tests.store.bench import Bench
from tests.support.waiting import until
from threadfleet.local_redis import free_port
from threadfleet.web.server import serve
from threadfleet_core.settings.fleet import Settings
from threadfleet_core.store.link import connection_pool

TOKEN = "a-token-for-the-tests"
BEARER = {"Authorization": f"Bearer {TOKEN}"}


class Site:
    def __init__(self, port=None):
        self.port = port or free_port()
        self.origin = f"http://127.0.0.1:{self.port}"

    async def get(self, path, headers=BEARER, method="GET"):
        """The status and the body."""
        async with aiohttp.request(method, self.origin + path, headers=headers) as response:
            is_json = response.content_type == "application/json"
            return response.status, await (response.json() if is_json else response.text())

    async def answers(self, path):
        with suppress(aiohttp.ClientConnectionError):
            return (await self.get(path))[0] == 200
        return False

    async def metrics(self):
        lines = (await self.get("/metrics"))[1].splitlines()
        samples = (line.rpartition(" ") for line in lines if not line.startswith("#"))
        return {name.removeprefix("threadfleet_"): float(value) for name, _, value in samples}


@asynccontextmanager
async def open_site(redis, token=TOKEN):
    site, stopping = Site(), asyncio.Event()
    site.redis, site.bench = redis, Bench(connection_pool(redis.url, decode_responses=True))
    await site.bench.configure(limits={"max_sessions": 10_000, "sessions_per_user": 10_000})
    settings = Settings(port=site.port, web={"token": token, "host": "127.0.0.1"})
    server = asyncio.create_task(serve(settings, site.bench.store, stopping))
    try:
        await until(lambda: site.answers("/healthz"))
        yield site
    finally:
        stopping.set()
        await server
        await site.bench.close()


async def add_sessions(bench, count):
    for start in range(0, count, 200):
        batch = range(start, min(count, start + 200))
        await asyncio.gather(*(bench.spawn(where=None, topic=f"Task {it}") for it in batch))
