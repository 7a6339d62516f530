"""A worker's place in the fleet, its leases, and all that only a lease's holder may write."""

import secrets
from base64 import b64encode
from collections.abc import Awaitable, Collection, Mapping, Sequence
from typing import NamedTuple

import orjson

from threadfleet_core.events import (
    Answers,
    CancelReason,
    Done,
    Error,
    Payload,
    PermissionRequest,
    PermissionRuled,
)
from threadfleet_core.keys import Key
from threadfleet_core.records import Offer, Prompt
from threadfleet_core.states import SessionState
from threadfleet_core.store.constants import millis
from threadfleet_core.store.scripts import Reply, Scripts
from threadfleet_core.store.sessions import OFFERS


class Steer(NamedTuple):
    id: str
    prompt: Prompt


class Work(NamedTuple):
    """A session as its actor needs to see it."""

    state: SessionState
    epoch: int
    suspended: bool
    pending: str | None  # the run that starts once the agent is ready
    run: str | None
    prompt: Prompt | None
    cancel_reason: CancelReason | None
    steers: list[Steer]
    decisions: Mapping[str, int | Answers]  # an option's position, -1 for none, or a filled form
    grants: frozenset[str]  # what has been allowed for the session


class Lease:
    """An exclusive hold on a session. Once it has ended, every method raises LeaseLost.

    The calls that store events are numbered, so make them one at a time.
    """

    def __init__(self, scripts: Scripts, session: str, token: str, fence: int) -> None:
        self.session, self.fence = session, fence
        self._scripts, self._token = scripts, token
        self._batch = 0

    async def take_work(
        self, *, ready_at: int | None, idle: bool = False, approvals: Collection[str] = ()
    ) -> Work:
        """Starts the next run if `ready_at` is the session's revision, or a chore if `idle`."""
        reply = await self._run(
            "take_work", ready_at=ready_at, idle=idle, approvals=list(approvals)
        )
        prompt = reply.get("prompt")
        return Work(
            state=SessionState(reply["state"]),
            epoch=int(reply.get("epoch", 0)),
            suspended="suspended" in reply,
            pending=reply.get("pending"),
            run=reply.get("run"),
            prompt=prompt and Prompt.model_validate_json(prompt),
            cancel_reason=reply.get("cancel_reason"),
            steers=[
                Steer(each["id"], Prompt.model_validate_json(each["prompt"]))
                for each in reply["steers"]
            ],
            decisions={name: orjson.loads(it) for name, it in (reply["decisions"] or {}).items()},
            grants=frozenset(reply.get("grants", "").split()),
        )

    async def agent_ready(
        self,
        *,
        epoch: int,
        agent_session: str,
        backend_session: str,
        offers: Sequence[Offer],
        max_age: float | None = None,
    ) -> None:
        await self._run(
            "agent_ready",
            epoch=epoch,
            agent_session=agent_session or None,
            backend_session=backend_session or None,
            offers=OFFERS.dump_json(tuple(offers)).decode(),
            max_age=millis(max_age),
        )

    async def fail_start(
        self, events: Sequence[Payload], waiting: str | None, error: Error
    ) -> None:
        await self._store("fail_start", events, waiting=waiting, error=error.to_json())

    async def append(self, run: str | None, events: Sequence[Payload]) -> None:
        await self._store("append", events, run=run)

    async def settle_steer(self, run: str, steer: str, *, injected: bool) -> None:
        await self._run("settle_steer", run=run, steer=steer, injected=injected)

    async def follow_up(self, run: str, prompt: Prompt) -> None:
        await self._run("follow_up", run=run, prompt=prompt.model_dump_json(exclude_defaults=True))

    async def finish(
        self, run: str, events: Sequence[Payload], ending: Done | Error, words: str | None = None
    ) -> bool:
        """Whether there is nothing more to do. `words` is the run's result, for a parent."""
        how: dict[str, object]
        if isinstance(ending, Error):
            how = {"error": ending.to_json()}
        elif ending.stop_reason == "cancelled":
            how = {"cut": ending.cancel_reason or "agent", "unsent": ending.unsent}
        else:
            how = {"done": ending.to_json()}
        if isinstance(ending, Done) and ending.usage:
            how["usage"] = ending.usage.model_dump_json(exclude_defaults=True)
        reply = await self._store("finish", events, run=run, words=words, **how)
        return bool(reply.get("at_rest"))

    async def save_snapshot(
        self,
        *,
        blobs: Mapping[str, bytes] | None = None,
        budget: int = 0,
        head: str | None = None,
        covers: str = "",
        drop: Sequence[str] = (),
        heir: str | None = None,
        in_bucket: bool = False,
    ) -> bool:
        """False, with nothing changed, if the blobs would take all snapshots over `budget`."""
        reply = await self._run(
            "save_snapshot",
            blobs={name: b64encode(blob).decode() for name, blob in (blobs or {}).items()},
            budget=budget,
            head=head,
            covers=covers,
            drop=drop,
            heir=heir,
            in_bucket=in_bucket,
        )
        return "full" not in reply

    async def _store(self, script: str, events: Sequence[Payload], **args: object) -> Reply:
        self._batch += 1
        return await self._run(
            script, batch=self._batch, events=[_pack(it) for it in events], **args
        )

    def _run(self, script: str, **args: object) -> Awaitable[Reply]:
        return self._scripts.run(script, session=self.session, token=self._token, **args)


def _pack(event: Payload) -> dict[str, object]:
    if isinstance(event, PermissionRuled):
        subject = event.request.subject
        return {"ruling": {"subject": subject, "outcome": event.outcome, "rule": event.rule}}
    packed: dict[str, object] = {"type": event.type, "data": event.to_json()}
    if isinstance(event, PermissionRequest):
        packed["approval"] = {
            "id": event.id,
            "kinds": orjson.dumps([option.kind for option in event.options]).decode(),
            "subject": event.subject,
            "grant": event.grant,
            "form": event.form.model_dump_json(exclude_defaults=True) if event.form else "",
        }
    return packed


class Leases:
    def __init__(self, scripts: Scripts) -> None:
        self._scripts = scripts

    async def heartbeat(
        self, worker: str, info: Mapping[str, object], *, joining: bool, accepting: bool
    ) -> None:
        """`info` needs the worker's `slots` and `channel`. Raises LeaseLost if it is too late."""
        await self._scripts.run(
            "heartbeat", worker=worker, info=info, joining=joining, accepting=accepting
        )

    async def leave(self, worker: str) -> None:
        await self._scripts.run("leave", worker=worker)

    async def claim_jobs(
        self, count: int, cover: float, *, running: Collection[str]
    ) -> tuple[list[str], bool]:
        """Activation jobs that no other worker starts for `cover` seconds, and if more wait."""
        reply = await self._scripts.run(
            "claim_jobs",
            token=secrets.token_hex(8),
            count=count,
            cover=millis(cover),
            running=list(running),
        )
        return list(reply["jobs"]), reply["has_more"]

    async def acquire(self, session: str, *, job: str, worker: str) -> Lease | None:
        """None if the job is not the session's current one."""
        token = secrets.token_hex(8)
        reply = await self._scripts.run(
            "acquire", session=session, job=job, worker=worker, token=token
        )
        return Lease(self._scripts, session, token, reply["fence"]) if "fence" in reply else None

    async def release(self, session: str, *, worker: str) -> None:
        await self._scripts.run("release", session=session, worker=worker)

    async def held_by(self, worker: str) -> list[str]:
        return list(await self._scripts.command("SMEMBERS", Key.HELD, worker))

    async def wake_recent(self, count: int) -> None:
        await self._scripts.run("wake_recent", count=count)
