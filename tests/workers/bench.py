"""Workers in the test's own process, on a real Redis, driven through the store."""

import asyncio
import itertools
from contextlib import AsyncExitStack

import psutil

from tests.support.fleet import json_lines, merged, puppet_settings
from tests.support.waiting import until
from threadfleet_core.conversations import Conversation
from threadfleet_core.events import PAYLOADS, Done, Error, TextDelta
from threadfleet_core.records import NewSession, Prompt, new_id
from threadfleet_core.settings.fleet import Settings
from threadfleet_core.store import open_store
from threadfleet_core.store.requests import Place, Request
from threadfleet_workers.backends.interface import Agent, Backend
from threadfleet_workers.backends.registry import Registry
from threadfleet_workers.context import Context
from threadfleet_workers.worker import Worker


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


class Echo(Agent):
    """Repeats its prompt. "hold" waits for the test, and "deaf" for nothing at all."""

    def __init__(self, launch, listener, backend):
        self.launch, self.listener, self.backend = launch, listener, backend
        self.agent_session = launch.resume or new_id("s")
        self.released = asyncio.Event()
        self.cancelled = False

    async def run_turn(self, run, prompt):
        self.backend.prompts.append(prompt.text)
        self.listener.emit(TextDelta(text=prompt.text))
        self.cancelled = False
        if prompt.text == "hold":
            await self.released.wait()
        if prompt.text == "deaf":
            await asyncio.Future()
        return Done(stop_reason="cancelled" if self.cancelled else "end_turn")

    async def cancel(self, run, reason):
        self.cancelled = True
        self.released.set()

    async def steer(self, run, prompt):
        self.backend.prompts.append(prompt.text)
        if prompt.text == "unanswered":
            await asyncio.Future()
        return prompt.text == "welcome"

    async def close(self):
        self.alive = False


class EchoBackend(Backend):
    def __init__(self):
        self.agents, self.prompts = [], []

    async def ensure_session(self, launch, listener):
        self.agents.append(Echo(launch, listener, self))
        return self.agents[-1]

    def running(self):
        return {agent.launch.key: agent for agent in self.agents if agent.alive}


class Bench(AsyncExitStack):
    def __init__(self, folder, redis):
        super().__init__()
        self.folder, self.redis = folder, redis
        self.echo = EchoBackend()
        self._stops = []
        self.journal_file = folder / "puppet" / "journal.jsonl"
        self.ids = map(str, itertools.count(1))
        self.table = {
            "redis_url": redis.url,
            "home": folder / "home",
            "backend": "echo",
            "default_agent": "puppet",
            "agents": {"puppet": puppet_settings(self.journal_file)},
        }

    async def __aexit__(self, *failure):
        for stopping in self._stops:  # all at once, or each would hand over to the next
            stopping.set()
        return await super().__aexit__(*failure)

    async def open(self, **settings):
        self.settings = Settings.model_validate(merged(self.table, settings))
        self.store = await self.enter_async_context(open_store(self.settings))

    async def start(self, **settings):
        await self.open(**settings)
        return await self.add_worker()

    async def add_worker(self):
        """Returns it once it has joined. Its `stop()` is a SIGTERM."""
        backends = Registry()
        backends.register("echo", self.echo)
        self.push_async_callback(backends.close)
        store = await self.enter_async_context(open_store(self.settings))
        context = Context(new_id("w"), self.settings, store, backends, {})
        worker = Worker(context)
        running = asyncio.create_task(worker.run())

        async def stop():
            context.stopping.set()
            await running

        worker.name, worker.stop = context.name, stop
        self.push_async_callback(stop)
        self._stops.append(context.stopping)
        channel = f"tf:worker:{context.name}"
        client = self.redis.client
        await until(lambda: client.exists(channel) and client.pubsub_numsub(channel)[0][1])
        return worker

    def request(self, session, text):
        return Request(
            Prompt(text=text), "1", Conversation("test", "main", session), next(self.ids)
        )

    async def spawn(self, task=None):
        session = new_id("s")
        here = Conversation("test", "main", session)
        record = NewSession(
            id=session,
            agent="puppet",
            title="Puppet",
            backend=self.settings.backend,
            owner="1",
            account="main",
            origin=str(here),
        )
        request = task and self.request(session, task)
        await self.store.sessions.spawn(session, record, where=Place(here, "0"), request=request)
        return session

    async def say(self, session, text):
        await self.store.runs.submit(self.request(session, text))

    async def steer(self, session, text):
        await self.store.runs.steer(next(self.ids), session, self.request(session, text))

    async def cancel(self, session):
        await self.store.runs.cancel(next(self.ids), session, by="1")

    async def choose(self, session, option, value):
        await self.store.sessions.set_option(next(self.ids), session, option, value)

    async def turn(self, session, text):
        """Returns what the agent said, and how the run ended."""
        before = len(self.runs(session))
        await self.say(session, text)
        return (await self.ended(session, before + 1))[before]

    async def ended(self, session, count=1, timeout=15):
        await until(lambda: len(self.runs(session)) >= count, timeout)
        return self.runs(session)

    def events(self, session, kind=object):
        """As (run, payload)."""
        entries = self.redis.client.xrange(f"tf:session:{session}:events")
        events = [
            (it["run"], PAYLOADS[it["type"]].model_validate_json(it["data"])) for _, it in entries
        ]
        return [(run, event) for run, event in events if isinstance(event, kind)]

    def text(self, session, run=None):
        deltas = self.events(session, TextDelta)
        return "".join(event.text for its_run, event in deltas if run in (None, its_run))

    def runs(self, session):
        """The text and the ending of each run that has ended."""
        return [
            (
                self.text(session, run),
                end.cause if isinstance(end, Error) else end.cancel_reason or end.stop_reason,
            )
            for run, end in self.events(session, Done | Error)
            if run
        ]

    def holder(self, session):
        return self.redis.client.hget(f"tf:session:{session}:lease", "worker")

    def journal(self, event):
        return [entry for entry in json_lines(self.journal_file) if entry["event"] == event]

    def switch(self, name, on=True):
        file = self.journal_file.with_name(name)
        file.touch() if on else file.unlink()

    async def all_reaped(self):
        pids = [it["pid"] for it in self.journal("start")]
        pids += [it["child"] for it in self.journal("child")]
        await until(lambda: all(map(is_gone, pids)), 5)
