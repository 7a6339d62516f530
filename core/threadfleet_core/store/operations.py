"""What an operator does to the fleet, and looks up in it."""

from collections.abc import AsyncIterator
from typing import Literal

import orjson

from threadfleet_core.events import Value
from threadfleet_core.keys import Key
from threadfleet_core.states import RunState
from threadfleet_core.store.scripts import Scripts

EVENTS_PAGE = 200


class StuckDelivery(Value):
    session: str
    reason: Literal["denied", "unreachable", "late", "damaged"]
    since: int  # when its oldest unshown event was stored
    to: str = ""


class Operations:
    def __init__(self, scripts: Scripts) -> None:
        self._scripts = scripts

    async def pause(self) -> None:
        await self._scripts.run("pause")

    async def resume(self) -> int:
        """Returns how many sessions had runs waiting."""
        return len({session async for session in self._scripts.scan("resume", "woken")})

    async def drain(self, worker: str) -> bool:
        """Whether there is such a worker."""
        return bool((await self._scripts.run("drain", worker=worker))["found"])

    async def is_draining(self, worker: str) -> bool:
        return bool(await self._scripts.command("HEXISTS", Key.WORKER, worker, then=["draining"]))

    async def stuck_deliveries(self) -> list[StuckDelivery]:
        stuck = {
            each["session"]: StuckDelivery.model_validate(each)
            async for each in self._scripts.scan("list_stuck", "stuck")
        }
        return sorted(stuck.values(), key=lambda each: each.since)

    async def retry_delivery(self, session: str) -> bool:
        """Ends its waits. False means that a projector is at it already."""
        was = await self._scripts.command("HGET", Key.DELIVERY, session, then=["state"]) or ""
        # Edited here: Lua's JSON would round numbers, and turn empty lists into tables.
        try:
            ledger = orjson.loads(was)
        except orjson.JSONDecodeError:
            ledger = {}
        for stall in ledger.get("stalls", {}).values():
            stall["until"] = 0
        state = orjson.dumps(ledger).decode()
        reply = await self._scripts.run("retry_delivery", session=session, was=was, state=state)
        return bool(reply["retried"])

    async def events(self, session: str, after: str = "0-0") -> AsyncIterator[dict[str, str]]:
        """As they are stored, each with its `id`."""
        while entries := await self._scripts.command(
            "XRANGE", Key.EVENTS, session, then=[f"({after}", "+", "COUNT", EVENTS_PAGE]
        ):
            for after, fields in entries:
                yield {"id": after, **dict(zip(fields[::2], fields[1::2], strict=True))}

    async def run_state(self, run: str) -> RunState | None:
        state = await self._scripts.command("HGET", Key.RUN, run, then=["state"])
        return state and RunState(state)

    async def sequel(self, run: str) -> str | None:
        """The run that took up this one's work after a handover or a steer."""
        reply = await self._scripts.run("find_sequel", run=run)
        return reply.get("run")
