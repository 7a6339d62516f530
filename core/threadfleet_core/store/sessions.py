"""Spawning, finding, changing and closing sessions."""

from typing import Any, Literal, NamedTuple

from pydantic import TypeAdapter

from threadfleet_core.conversations import Conversation
from threadfleet_core.errors import Refusal
from threadfleet_core.events import CloseReason, Payload, ThreadRequested
from threadfleet_core.keys import Key
from threadfleet_core.records import NewSession, Offer, Overview, Session
from threadfleet_core.store.refusals import refusal
from threadfleet_core.store.requests import Place, Request
from threadfleet_core.store.scripts import Scripts, prefixed

OFFERS = TypeAdapter(tuple[Offer, ...])


class StaleBinding(Refusal):
    """The conversation is bound to a session that is gone."""


class NewThread(NamedTuple):
    channel: Conversation
    request: ThreadRequested


class Spawned(NamedTuple):
    session: str
    run: str


class Page(NamedTuple):
    sessions: list[Overview]
    total: int


def fold(name: str) -> str:
    """The form in which labels and ids are compared."""
    return " ".join(name.casefold().split())


class Sessions:
    def __init__(self, scripts: Scripts) -> None:
        self._scripts = scripts

    async def spawn(
        self,
        idem: str,
        session: NewSession,
        *,
        where: Place | NewThread | None,
        request: Request | None = None,
        announcement: Payload | None = None,
        forked_from: Session | None = None,
    ) -> Spawned:
        fields = {name: value for name, value in session if value}
        if forked_from:
            fields |= {"agent_session": forked_from.agent_session, "progress": forked_from.progress}
            fields |= {f"option:{key}": value for key, value in forked_from.options.items()}
        thread = None
        if isinstance(where, NewThread):
            thread = {"to": str(where.channel), "data": where.request.to_json()}
        reply = await self._scripts.run(
            "spawn",
            idem=idem,
            fields=fields,
            name=fold(session.label) or None,
            place=where.pack() if isinstance(where, Place) else None,
            thread=thread,
            request=request and request.pack(),
            announcement=announcement and announcement.to_json(),
        )
        return Spawned(reply.get("session", ""), reply.get("run", ""))

    async def close(self, idem: str, session: str, reason: CloseReason, by: str = "") -> None:
        await self._scripts.run("close", idem=idem, session=session, reason=reason, by=by or None)

    async def reopen(self, idem: str, session: str, place: Place) -> None:
        await self._scripts.run("reopen", idem=idem, session=session, place=place.pack())

    async def reset(self, idem: str, session: str, *, by: str, if_failed: bool = False) -> None:
        await self._scripts.run("reset", idem=idem, session=session, by=by, if_failed=if_failed)

    async def set_option(self, idem: str, session: str, option: str, value: str) -> None:
        await self._scripts.run(
            "set_option", idem=idem, session=session, option=option, value=value
        )

    async def announce(
        self, idem: str, session: str, event: Payload, to: str | None = None
    ) -> None:
        await self._scripts.run(
            "announce", idem=idem, session=session, type=event.type, data=event.to_json(), to=to
        )

    async def find(self, name: str) -> Overview | None:
        """By id, or by label if it is open."""
        reply = await self._scripts.run("find_session", name=fold(name))
        return _overview(reply["session"]) if "session" in reply else None

    async def bound_to(self, conversation: Conversation) -> Overview | None:
        reply = await self._scripts.run("find_session", conversation=str(conversation))
        if "stale" in reply:
            raise StaleBinding(str(refusal({"refused": "stale_binding"})))
        return _overview(reply["session"]) if "session" in reply else None

    async def page(
        self,
        *,
        count: int,
        offset: int = 0,
        owner: str | None = None,
        waiting: Literal[True] | None = None,
        prefix: str = "",
    ) -> Page:
        """The most recently used or, given a prefix, those whose id or label starts with it."""
        reply = await self._scripts.run(
            "list_sessions",
            count=count,
            offset=offset,
            owner=owner,
            waiting=waiting,
            prefix=fold(prefix) or None,
        )
        return Page([_overview(each) for each in reply["sessions"]], reply["total"])

    async def offers(self, session: str) -> tuple[Offer, ...] | None:
        """None until its agent has started once."""
        stored = await self._scripts.command("GET", Key.OFFERS, session)
        return OFFERS.validate_json(stored) if stored else None


def _overview(fields: dict[str, Any]) -> Overview:
    return Overview.model_validate(fields | {"options": prefixed(fields, "option:")})
