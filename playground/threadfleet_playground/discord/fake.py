"""The server, and what a test can see of it and do to it."""

import asyncio
import heapq
import time
from collections.abc import Callable
from functools import partial
from typing import Self, TypeVar

from aiohttp import web

from .. import TOKEN
from . import attachments, channels, objects
from .calls import Call
from .faults import Faults
from .gateway import INTENT_OF_EVENT, Gateway
from .limits import MAX_REQUEST_BYTES
from .objects import ComponentType, Json, text_of
from .people import People
from .rate_limits import Rate, RateLimits
from .rest import PREFIX, Rest
from .routes import ROUTES
from .state import OWNER_ID, Interaction, Revision

T = TypeVar("T")
HOST = "127.0.0.1"


class FakeDiscord(People):
    def __init__(self, port: int = 0, *, token: str = TOKEN, seed: int = 0) -> None:
        super().__init__(token)
        self.port = port
        self.token = token
        self.rules = self.state.rules
        self.channels = self.state.channels
        self.messages = self.state.messages
        self.pings = self.state.pings
        self.commands = self.bot.commands
        self.calls: list[Call] = []
        self.faults = Faults(seed, {route.name for route in ROUTES}, INTENT_OF_EVENT)
        self.rate_limits = RateLimits()
        self._gateway = Gateway(self.state, self.faults, self.calls)
        self.app = web.Application(client_max_size=MAX_REQUEST_BYTES)
        self.app.router.add_get("/", self._gateway.serve)
        self.app.router.add_get(attachments.ROUTE, partial(attachments.serve, self.state))
        Rest(self.state, self.faults, self.rate_limits, self.calls).mount(self.app)

    async def start(self) -> None:
        self._runner = web.AppRunner(self.app, access_log=None, shutdown_timeout=0.5)
        await self._runner.setup()
        await web.TCPSite(self._runner, HOST, self.port, backlog=1024).start()
        self.port = self._runner.addresses[0][1]
        self.origin = self.state.origin = f"http://{HOST}:{self.port}"
        self.api_url = self.origin + PREFIX
        self.gateway_url = self.state.gateway_url

    async def stop(self) -> None:
        self.faults.clear()
        self.begin_outage()
        await self._runner.cleanup()

    async def __aenter__(self) -> Self:
        await self.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.stop()

    # Looking

    async def until(self, predicate: Callable[[], T | None], timeout: float = 10) -> T:
        """Return the predicate's first truthy value.

        It is asked again after each change in this Discord, so it should look at nothing else.
        """
        try:
            async with asyncio.timeout(timeout):
                while not (value := predicate()):
                    await self.state.next_change().wait()
                return value
        except TimeoutError:
            raise TimeoutError(f"still waiting after {timeout} s\n{self.dump()}") from None

    @property
    def connections(self) -> int:
        """How many gateway sessions the first bot has open."""
        return self._gateway.connections(self.bot)

    @property
    def connected(self) -> bool:
        return self.connections > 0

    @property
    def revisions(self) -> list[Revision]:
        """Every text that a bot has shown, oldest first. `state.revisions` has them by channel."""
        return list(heapq.merge(*self.state.revisions.values(), key=lambda revision: revision.t))

    def threads(self) -> list[Json]:
        return channels.threads(self.state)

    def visible(self, channel_id: str, *, system: bool = False) -> list[Json]:
        """What everyone sees, oldest first; Discord's own notices only with `system`."""
        return [m for m in self.state.timelines[channel_id] if system or not objects.is_system(m)]

    def ephemeral(self, channel_id: str, user_id: str = OWNER_ID) -> list[Json]:
        shown = self.state.ephemeral[channel_id]
        return [message for message in shown if message["interaction"]["user"]["id"] == user_id]

    def bot_texts(self, channel_id: str) -> list[str]:
        return [text_of(m) for m in self.visible(channel_id) if m["author"].get("bot")]

    def first_shown(self, channel_id: str, needle: str) -> Revision | None:
        return next((r for r in self.state.revisions[channel_id] if needle in r.text), None)

    def replies_to(self, interaction: Interaction) -> list[Json]:
        return [self.messages[key] for key in interaction.message_ids if key in self.messages]

    def answer_to(self, interaction: Interaction) -> str:
        return "\n".join(filter(None, map(text_of, self.replies_to(interaction))))

    def buttons(self, message_id: str) -> dict[str, str]:
        """The custom id of each button that can be clicked, by label."""
        return {
            node.get("label", ""): node["custom_id"]
            for node in objects.walk(self.state.message(message_id)["components"])
            if node["type"] == ComponentType.BUTTON and "custom_id" in node
            if not node.get("disabled")
        }

    def file(self, attachment: Json) -> bytes:
        return self.state.files[attachment["id"]][1]

    def is_typing(self, channel_id: str) -> bool:
        return self.state.typing_until.get(channel_id, 0) > time.time()

    def calls_to(self, *routes: str) -> list[Call]:
        return [call for call in self.calls if call.route in routes]

    def dump(self) -> str:
        """The latest activity, for a person reading a failed test."""
        lines = [f"{self.connections} gateway sessions, {len(self.commands)} commands"]
        by_activity = sorted(self.channels.values(), key=lambda c: int(c["last_message_id"] or 0))
        for channel in by_activity[-5:]:
            key, metadata = channel["id"], channel.get("thread_metadata", {})
            marks = [mark for mark in ("archived", "locked") if metadata.get(mark)]
            lines.append(" ".join([f"#{channel['name']}", key, *marks]))
            for message in (*self.state.timelines[key][-10:], *self.state.ephemeral[key][-3:]):
                who = message["author"]["username"]
                who += " (ephemeral)" if message["flags"] & objects.EPHEMERAL else ""
                who += f" (system, type {message['type']})" if objects.is_system(message) else ""
                buttons = list(self.buttons(message["id"])) or ""
                lines.append(f"  {who}: {text_of(message)[:300]!r} {buttons}")
        unanswered = [i.name for i in self.state.interactions.values() if not i.acked_at]
        lines.append(f"unanswered interactions: {unanswered[-5:]}")
        return "\n".join([*lines, "last calls:", *(f"  {call}" for call in self.calls[-20:])])

    # Making life hard

    def enable_rate_limits(
        self,
        *,
        per_channel: Rate | None = (5, 5.0),
        per_webhook: Rate | None = (5, 2.0),
        per_second: int | None = 50,
    ) -> None:
        limits = self.rate_limits
        limits.per_channel, limits.per_webhook = per_channel, per_webhook
        limits.per_second = per_second

    def expire_attachments(self) -> None:
        """End every link handed out so far. Fetching a message again gives new ones."""
        for attachment, _ in self.state.files.values():
            attachments.sign(self.state, attachment)

    def break_gateway(self) -> None:
        """Close every socket. Clients can resume, and get what they missed."""
        self._gateway.break_sockets()

    def silence_gateway(self) -> None:
        """Leave every socket open, and never send on it again. Clients can resume on another."""
        self._gateway.silence_sockets()

    def invalidate_sessions(self) -> None:
        """Forget every session. Clients must identify again, and what they missed is gone."""
        self._gateway.invalidate_sessions()

    def begin_outage(self) -> None:
        """Cut the bots off from REST and the gateway. People can still post."""
        self.faults.outage = True
        self.break_gateway()

    def end_outage(self) -> None:
        self.faults.outage = False
