"""The links from conversations to sessions, and how far their messages have been read."""

from collections.abc import AsyncIterator
from typing import Literal

from threadfleet_core.conversations import Conversation
from threadfleet_core.events import CloseReason, Value
from threadfleet_core.keys import Key
from threadfleet_core.store.constants import millis
from threadfleet_core.store.requests import Place
from threadfleet_core.store.scripts import Scripts


class Binding(Value):
    conversation: str
    session: str = ""
    parent: str = ""
    since: int = 0
    cursor: int = 0
    opening: bool = False  # its thread is yet to be created
    stale: bool = False
    suspended: bool = False


class Bindings:
    def __init__(self, scripts: Scripts) -> None:
        self._scripts = scripts

    async def focus(self, idem: str, session: str, place: Place) -> None:
        await self._scripts.run("focus", idem=idem, session=session, place=place.pack())

    async def unfocus(self, idem: str, conversation: Conversation, session: str | None) -> None:
        """With no session, only a stale binding is removed."""
        await self._scripts.run(
            "unfocus", idem=idem, conversation=str(conversation), session=session
        )

    async def bind_thread(self, session: str, place: Place, *, exists: bool) -> None:
        await self._scripts.run("bind_thread", session=session, place=place.pack(), exists=exists)

    async def limit(
        self, idem: str, session: str, limit: Literal["idle", "max_age"], seconds: float | None
    ) -> None:
        await self._scripts.run(
            "limit_binding", idem=idem, session=session, limit=limit, value=millis(seconds)
        )

    async def close_session(self, conversation: Conversation, reason: CloseReason) -> None:
        await self._scripts.run("end_conversation", conversation=str(conversation), reason=reason)

    async def suspend_session(self, conversation: Conversation) -> None:
        await self._scripts.run("end_conversation", conversation=str(conversation))

    async def cursor(self, conversation: Conversation) -> int | None:
        """The last message handled there, or None if it is not bound."""
        cursor = await self._scripts.command(
            "HGET", Key.BINDING, str(conversation), then=["cursor"]
        )
        return cursor and int(cursor)

    async def of_account(
        self, platform: str, account: str, *, only_stale: bool = False
    ) -> AsyncIterator[Binding]:
        async for fields in self._scripts.scan(
            "list_bindings", "bindings", account=f"{platform}:{account}", only_stale=only_stale
        ):
            yield Binding.model_validate(fields)

    async def watermark(self, platform: str, account: str) -> int | None:
        """Every message up to this id has been checked against history."""
        mark = await self._scripts.command("GET", Key.WATERMARK, f"{platform}:{account}")
        return mark and int(mark)

    async def advance_watermark(self, platform: str, account: str, message: int) -> None:
        await self._scripts.run(
            "advance_watermark", account=f"{platform}:{account}", message=str(message)
        )
