"""A round of every page, file and endpoint of the `web` process."""

import aiohttp

from benchmarks.sessions.sheet import Row
from benchmarks.sessions.surface import web_paths

QUERIES = {"/api/sessions": ("", "?prefix=label+1", "?offset=80", "?waiting=1")}


async def browsing(person):
    settings = person.fleet.settings
    origin = f"http://127.0.0.1:{settings['port']}"
    headers = {"Authorization": f"Bearer {settings['web']['token']}"}
    async with aiohttp.ClientSession(origin, headers=headers, raise_for_status=True) as browser:
        for path in web_paths():
            for query in QUERIES.get(path, [""]):
                url = path.format(name=person.session) + query
                with person.sheet.timing(Row("The dashboard", f"GET {path}", query)):
                    async with browser.get(url) as response:
                        assert await response.read(), url
