"""A store with one worker and one projector that a test plays by hand."""

import itertools
import json
import secrets

from threadfleet_core.conversations import Conversation
from threadfleet_core.events import Done, PermissionOption, PermissionRequest, TextDelta
from threadfleet_core.records import NewSession, Prompt, new_id
from threadfleet_core.settings.fleet import Settings
from threadfleet_core.store import Store
from threadfleet_core.store.deliveries import Rest
from threadfleet_core.store.requests import Place, Request

CHANNEL, THREAD, OTHER = (Conversation("discord", "main", name) for name in ("1", "2", "3"))
HERE = Place(THREAD, since="100")
PERMANENT = {"format", "history:bytes", "activations:count", "watermark:discord:main"}
AT_REST = Rest(None, 0)


def text(words):
    return TextDelta(text=words)


def question():
    kinds = ("allow_once", "reject_once")
    options = tuple(PermissionOption(id=kind, name=kind, kind=kind) for kind in kinds)
    return PermissionRequest(id=new_id("a"), title="Run", options=options)


def idem():
    return secrets.token_hex(6)


def new_session(**fields):
    fixed = {"agent": "a", "title": "A", "backend": "b", "owner": "ann", "account": "main"}
    return NewSession(**{"id": new_id("s"), "origin": str(CHANNEL), **fixed, **fields})


class Bench:
    def __init__(self, pool):
        self.prefix = f"t{secrets.token_hex(4)}"
        self.repeats = False
        """Whether each script's first reply is lost, so that it runs twice."""
        self._pool, self._messages = pool, itertools.count(1000)
        self.store = None

    async def configure(self, **groups):
        """The data stays, as when the fleet is restarted with other settings."""
        await self.close()
        groups["store"] = {"prefix": self.prefix, **groups.get("store", {})}
        groups["recovery"] = {"lease": "5m", **groups.get("recovery", {})}
        self.store = store = Store(self._pool, Settings.model_validate(groups))
        self.sessions, self.runs, self.bindings = store.sessions, store.runs, store.bindings
        self.leases, self.deliveries = store.leases, store.deliveries
        self.redis = store.link.call

        async def call(*command):
            reply = await self.redis(*command)
            if not (self.repeats and command[0].startswith("EVAL")):
                return reply
            again = json.loads(await self.redis(*command))
            return json.dumps([again[0], [*json.loads(reply)[1], *again[1]]])

        store.link.call = call

    async def close(self):
        if self.store:
            await self.store.link.close()

    # Raw state

    async def on(self, command, key, *arguments):
        return await self.redis(command, f"{self.prefix}:{key}", *arguments)

    async def hash(self, key):
        return _paired(await self.on("HGETALL", key))

    async def keys(self, pattern="*"):
        return sorted(it.partition(":")[2] for it in await self.on("KEYS", pattern))

    async def events(self, session):
        entries = await self.on("XRANGE", f"session:{session}:events", "-", "+")
        events = [_paired(fields) | {"id": entry} for entry, fields in entries]
        return [event | {"data": json.loads(event["data"])} for event in events]

    async def told(self, session, kind):
        return [event["data"] for event in await self.events(session) if event["type"] == kind]

    async def state(self, session):
        return (await self.sessions.find(session)).state

    async def leaks(self):
        lasting = {key for key in await self.keys() if await self.on("PTTL", key) == -1}
        return lasting - PERMANENT

    # People

    def request(self, words="hi", origin=THREAD):
        return Request(Prompt(text=words), "ann", origin, str(next(self._messages)))

    async def spawn(self, task=None, where=HERE, **fields):
        request = task and self.request(task, CHANNEL)
        new = new_session(**fields)
        return (await self.sessions.spawn(idem(), new, where=where, request=request)).session

    async def say(self, words="hi", origin=THREAD):
        return await self.runs.submit(self.request(words, origin))

    # Workers

    async def join(self, worker="w", slots=10):
        info = {"slots": slots, "channel": worker, "host": "h", "pid": 1, "busy": 0}
        await self.leases.heartbeat(worker, info, joining=True, accepting=True)

    async def job(self, session):
        return await self.on("HGET", f"session:{session}", "job")

    async def hold(self, session, worker="w"):
        await self.join(worker)
        return await self.leases.acquire(session, job=await self.job(session), worker=worker)

    async def start(self, lease):
        revision = (await self.sessions.find(lease.session)).revision
        return await lease.take_work(ready_at=revision)

    async def running(self, **fields):
        """A new session in its first turn: its id, its lease and its run."""
        session = await self.spawn("task", **fields)
        lease = await self.hold(session)
        return session, lease, (await self.start(lease)).run

    async def drain(self, lease):
        """Complete every run that waits. Returns their prompts."""
        prompts = []
        while (work := await self.start(lease)).run:
            prompts.append(work.prompt.text)
            await lease.finish(work.run, [], Done())
        return prompts

    # Time

    async def sweep(self):
        while (await self.store.scripts.run("sweep")).get("next_in") == 0:
            pass

    async def make_due(self, index):
        for member in await self.on("ZRANGE", index, 0, -1):
            await self.on("ZADD", index, 1, member)

    async def lose(self, worker="w"):
        await self.on("ZADD", "workers", "XX", 1, worker)
        await self.sweep()

    async def purge(self):
        await self.make_due("sessions:closed")
        await self.sweep()

    # Projectors

    async def claims(self):
        await self.make_due("ready")
        return {claim.session: claim for claim in (await self.deliveries.claim(100))[0]}

    async def show(self, claim):
        """Acknowledge all that there is and let go. Returns the events."""
        shown, holding = [], True
        while holding:
            shown += claim.events
            claim.folded = shown[-1].id if shown else claim.folded
            holding = await claim.settle("{}", shown=True, read=True, rest=AT_REST)
        return shown

    async def deliver(self):
        return {name: await self.show(claim) for name, claim in (await self.claims()).items()}


def _paired(flat):
    return flat if isinstance(flat, dict) else dict(zip(flat[::2], flat[1::2], strict=True))
