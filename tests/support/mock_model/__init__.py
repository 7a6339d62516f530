"""A stand-in for the Anthropic, OpenAI and Gemini APIs, so that real agents run on loopback.

A directive in the newest user message decides the answer:

    DO_SAY:x             says "Hello from the mock: x."
    DO_EDIT:name         writes "hello\\n" to name.txt with the agent's tool, says "Done with name."
    DO_SH:seconds        runs `sleep` with the agent's shell tool, says "Done with seconds."
    DO_SLOW:x            streams "w0 w1 ..." for a minute
    DO_FAIL:x            answers HTTP 400
    DO_RECALL:x          says "Recalled x: " and the arguments of the earlier directives
    DO_TOOL:name:{json}  calls the offered tool whose name ends with `name`, says its result
"""

from functools import partial

from aiohttp import web

from tests.support.mock_model import anthropic, gemini, openai
from tests.support.mock_model.script import Fail, reply_to


class MockModel:
    key = "mock-key"
    """The only key that it accepts."""

    def __init__(self):
        self.url = ""
        self.requests = []
        """Each accepted `script.Request`, oldest first."""
        self.outside = []
        """Hosts that agents asked for while using `url` as their proxy. All are refused."""

    async def __aenter__(self):
        app = web.Application(client_max_size=64 << 20, middlewares=[self._refuse_to_proxy])
        for api in (anthropic, openai, gemini):
            app.router.add_post(api.PATH, partial(self._answer, api))
        app.router.add_get(openai.PATH, openai.refuse_websocket)
        self._runner = web.AppRunner(
            app, access_log=None, handler_cancellation=True, shutdown_timeout=0.1
        )
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()

    @web.middleware
    async def _refuse_to_proxy(self, http, handler):
        if http.raw_path.startswith("/"):
            return await handler(http)
        self.outside.append(http.raw_path)
        raise web.HTTPForbidden

    async def _answer(self, api, http):
        offered = [http.headers.get(name) for name in ("x-api-key", "x-goog-api-key")]
        if self.key not in offered and http.headers.get("authorization") != f"Bearer {self.key}":
            return api.wrong_key()
        request = api.read(await http.json())
        self.requests.append(request)
        reply = reply_to(request)
        if isinstance(reply, Fail):
            return api.bad_request(reply.message)
        return await api.respond(http, request, reply)
