"""A projector's claim on a session: its events, its saved progress, and the rate budget."""

import secrets
import time
from typing import Any, Literal, NamedTuple

from threadfleet_core.conversations import Conversation
from threadfleet_core.events import PAYLOADS, Event, Status
from threadfleet_core.logs import log
from threadfleet_core.settings.places import Verbosity
from threadfleet_core.store.constants import millis
from threadfleet_core.store.scripts import Reply, Scripts

Priority = Literal["urgent", "lazy", "optional"]


class Permit(NamedTuple):
    send_in: float
    last_message: str | None  # the newest that we are known to have created there


class Deferred(NamedTuple):
    seconds: float
    only_lazy: bool  # an urgent request need not wait


class Rest(NamedTuple):
    """When to look at the session again, and until when progress alone should not wake it."""

    due: float | None
    quiet_until: float


class Claim:
    """An exclusive hold on a session's delivery. Once it has ended, calls raise LeaseLost."""

    def __init__(self, scripts: Scripts, token: str, fields: Reply, now: int) -> None:
        self.session: str = fields["session"]
        self.agent: str = fields["agent"]
        self.guild: str = fields.get("guild", "")
        self.verbosity: Verbosity = fields.get("verbosity", "normal")
        self.saved_state: str | None = fields.get("state")
        self.folded: str = fields.get("folded", "0")
        """The last event that the saved state accounts for."""
        self.events = _events(fields["events"])
        """Events after that one."""
        self._scripts, self.token = scripts, token
        self._clock_offset = now / 1000 - time.monotonic()
        self._news: dict[str, object] = {}

    def now(self) -> float:
        """Redis's time, which all projectors agree on."""
        return time.monotonic() + self._clock_offset

    def note_limits(
        self, to: Conversation, *, blocked: float = 0, scarce: float = 0, everywhere: bool = False
    ) -> None:
        """For how long nothing, or nothing lazy, may be sent. Stored with the next call."""
        self._news["limits"] = {
            "to": str(to),
            "account": to.account,
            "blocked": millis(blocked),
            "scarce": millis(scarce),
            "everywhere": everywhere,
        }

    def note_settled(self, to: Conversation, message: str | None) -> None:
        """Our create there is no longer in doubt. Stored with the next call."""
        self._news["settled"] = {"to": str(to)} | ({"message": message} if message else {})

    async def begin_request(
        self, state: str, to: Conversation, priority: Priority, *, creates: bool, hold: float
    ) -> Permit | Deferred:
        """A permit extends the claim to `hold` seconds after the moment to send."""
        reply = await self._save(
            "begin_request",
            state,
            to=str(to),
            account=to.account,
            priority=priority,
            creates=creates,
            hold=millis(hold),
        )
        if "send_in" in reply:
            return Permit(reply["send_in"] / 1000, reply.get("last_message"))
        only_lazy = "lazy_for" in reply
        return Deferred(reply["lazy_for" if only_lazy else "blocked_for"] / 1000, only_lazy)

    async def settle(self, state: str, *, shown: bool, read: bool, rest: Rest | None) -> bool:
        """Whether we still hold the session. With `rest`, we do only if there are new events."""
        resting = rest and {"quiet_until": millis(rest.quiet_until)} | (
            {} if rest.due is None else {"due": millis(rest.due) + 1}
        )
        reply = await self._save("settle_delivery", state, shown=shown, read=read, rest=resting)
        self.events = _events(reply["events"])
        return "released" not in reply

    async def _save(self, script: str, state: str, **args: object) -> Reply:
        args |= {"session": self.session, "token": self.token, "folded": self.folded}
        reply = await self._scripts.run(script, state=state, **args, **self._news)
        self._news.clear()
        return reply


def _events(entries: list[dict[str, Any]]) -> list[Event]:
    events = []
    for entry in entries:
        try:
            payload = PAYLOADS[entry["type"]].model_validate_json(entry["data"])
        except (KeyError, ValueError):
            # One entry that cannot be read must not hold up those behind it for good.
            log.error("event_unreadable", entry=entry)
            payload = Status(tag="unreadable")
        to, run, seq = entry.get("to", ""), entry.get("run", ""), int(entry.get("seq", 0))
        events.append(Event(entry["id"], payload, to, run, seq))
    return events


class Deliveries:
    def __init__(self, scripts: Scripts) -> None:
        self._scripts = scripts
        self._projector = secrets.token_hex(8)

    async def claim(self, limit: int) -> tuple[list[Claim], float | None]:
        """Sessions with something to show, and the seconds until the next one falls due."""
        token = secrets.token_hex(8)
        reply = await self._scripts.run(
            "claim", projector=self._projector, token=token, limit=limit
        )
        claims = [Claim(self._scripts, token, each, reply["now"]) for each in reply["claims"]]
        return claims, reply["next_in"] / 1000 if "next_in" in reply else None
