"""Projectors and gateways in the test's own process, on a real Redis and a loopback Discord."""

import asyncio
import itertools
from contextlib import asynccontextmanager

from structlog.testing import capture_logs

from tests.support.fleet import merged
from tests.support.openapi import assert_conforms
from tests.support.redis_server import RedisServer
from tests.support.waiting import until
from threadfleet_core.conversations import Conversation
from threadfleet_core.events import Done, Notice, TextDelta
from threadfleet_core.policy import Location
from threadfleet_core.settings.fleet import Settings
from threadfleet_core.spawning import Wish, plan_session, plan_thread
from threadfleet_core.store import open_store
from threadfleet_core.store.requests import Place
from threadfleet_playground.discord import FakeDiscord
from threadfleet_projector import projector


def conversation(channel):
    return Conversation("discord", "main", channel)


class Rig:
    def __init__(self, discord, redis, logs):
        self.discord, self.faults, self.redis = discord, discord.faults, redis.client
        self.store = None
        self.logs = logs
        self.running = []
        self._numbers = itertools.count()
        self._settings = {
            "redis_url": redis.url,
            "discord_token": discord.token,
            "discord_api_url": discord.api_url,
            "discord_gateway_url": discord.gateway_url,
            "default_agent": "puppet",
            "agents": {"puppet": {"command": ["true"], "title": "Puppet"}},
            "stream": {"coalesce": "20ms"},
            "discord": {"requests_per_second": 5000},
            "limits": {"max_sessions": 500, "sessions_per_account": 500, "sessions_per_user": 500},
        }

    def configure(self, **settings):
        """Takes effect in what is started afterwards."""
        self._settings = merged(self._settings, settings)

    @property
    def settings(self):
        return Settings.model_validate(self._settings)

    def start(self, serve=projector.serve, *, tamper=None, **settings):
        """`tamper` is given the new service's own store."""
        self.configure(**settings)

        async def run(settings):
            async with open_store(settings) as store:
                if tamper:
                    tamper(store)
                await serve(settings, store, asyncio.Event())

        self.running.append(asyncio.create_task(run(self.settings)))
        return self.running[-1]

    async def kill(self, service):
        """Nothing is saved on the way out of a cancelled task."""
        self.running.remove(service)
        service.cancel()
        await asyncio.wait([service])
        assert service.cancelled(), service.exception()

    def logged(self, event):
        return [line for line in self.logs if line["event"] == event]

    def expire_claims(self):
        for session in self.redis.zrange("tf:delivering", 0, -1):
            self.redis.zadd("tf:delivering", {session: 0})
        self.redis.publish("tf:ready", 0)

    def _plan(self, channel):
        at = Location("main", self.discord.guild_id, channel)
        wish = Wish(owner=self.discord.user_id, at=at, origin=conversation(channel))
        return plan_session(self.settings, wish, has_prompt=False)

    async def spawn(self, channel, *, forum=False, on_message="", task="the task"):
        """A session that asks for a thread there."""
        session = self._plan(channel)
        where = plan_thread(
            session, task, conversation(channel), forum=forum, on_message=on_message
        )
        return await self._spawn(session, where)

    async def _spawn(self, session, where):
        await self.store.sessions.spawn(session.id, session, where=where)
        self.redis.zrem("tf:sessions:unserved", session.id)  # no notice that workers are missing
        return session.id

    async def bind(self):
        """A new thread, and the session that is bound to it."""
        parent = self.discord.channel_id
        thread = self.discord.add_thread(parent, "work")["id"]
        session = self._plan(thread)
        place = Place(conversation(thread), thread, parent)
        return thread, await self._spawn(session, place)

    async def greeted(self):
        """As `bind`, once a projector has announced the session."""
        thread, session = await self.bind()
        await self.discord.until(lambda: self.discord.bot_texts(thread))
        await until(lambda: self.is_delivered(session))
        return thread, session

    async def emit(self, session, *events, to=None):
        for event in events:
            idem = f"event:{next(self._numbers)}"
            await self.store.sessions.announce(idem, session, event, to and str(conversation(to)))

    async def notify(self, session, *texts, to=None):
        await self.emit(session, *(Notice(text=text) for text in texts), to=to)

    async def write(self, session, text, *, end=False):
        await self.emit(session, TextDelta(text=text), *[Done()] * end)

    def is_delivered(self, session):
        look = self.redis.pipeline().zscore("tf:ready", session).zscore("tf:delivering", session)
        return look.execute() == [None, None]

    def texts(self, thread):
        """What the bot shows after announcing the session."""
        return self.discord.bot_texts(thread)[1:]

    async def shows(self, thread, *texts):
        await self.discord.until(lambda: self.texts(thread) == list(texts))

    async def finally_shown(self, thread, session):
        await until(lambda: self.is_delivered(session))
        return self.texts(thread)

    def state_of(self, session):
        return self.redis.hget(f"tf:session:{session}", "state")

    def session_of(self, thread):
        return self.redis.hget(f"tf:binding:{conversation(thread)}", "session")


@asynccontextmanager
async def open_rig(folder):
    with RedisServer(folder) as redis, capture_logs() as logs:
        async with FakeDiscord() as discord:
            rig = Rig(discord, redis, logs)
            async with open_store(rig.settings) as rig.store:
                try:
                    yield rig
                finally:
                    print(*logs[-40:], sep="\n")  # pytest shows this if the test failed
                    for service in list(rig.running):
                        await rig.kill(service)
            assert_conforms(discord.calls)
            assert not rig.logged("task_failed")
