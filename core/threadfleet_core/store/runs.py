"""What people ask of a session's runs: a new one, a stop, a change of course."""

from enum import Enum, auto

from pydantic import Json

from threadfleet_core.conversations import Conversation
from threadfleet_core.events import Value
from threadfleet_core.records import Prompt
from threadfleet_core.store.requests import Request
from threadfleet_core.store.scripts import Scripts


class Routed(Enum):
    QUEUED = auto()
    UNBOUND = auto()
    SKIPPED = auto()


class Waiting(Value):
    id: str
    requester: str = ""
    prompt: Json[Prompt]


def message_idem(conversation: Conversation, message: str) -> str:
    return f"message:{conversation.account}:{message}"


class Runs:
    def __init__(self, scripts: Scripts) -> None:
        self._scripts = scripts

    async def submit(
        self,
        request: Request,
        *,
        refusal: str | None = None,
        wanted: bool = False,
        too_old: bool = False,
    ) -> Routed:
        """Raises a Refusal, on repeats too, until `pass_message` says that it has been told."""
        reply = await self._scripts.run(
            "submit",
            idem=message_idem(request.origin, request.message),
            request=request.pack(),
            has_uploads=bool(request.prompt.uploads),
            refusal=refusal,
            wanted=wanted,
            too_old=too_old,
        )
        if "unbound" in reply:
            return Routed.UNBOUND
        return Routed.SKIPPED if "skipped" in reply else Routed.QUEUED

    async def pass_message(self, conversation: Conversation, message: str) -> None:
        await self._scripts.run(
            "pass_message",
            idem=message_idem(conversation, message),
            conversation=str(conversation),
            message=message,
        )

    async def revise(self, conversation: Conversation, message: str, prompt: Prompt | None) -> None:
        """Change that message's prompt, or with None withdraw it, if it is still waiting."""
        await self._scripts.run(
            "revise",
            message=message_idem(conversation, message),
            prompt=prompt and prompt.model_dump_json(exclude_defaults=True),
        )

    async def ask(self, idem: str, session: str, request: Request) -> int:
        """Returns how many runs come before it."""
        reply = await self._scripts.run("ask", idem=idem, session=session, request=request.pack())
        return int(reply["ahead"])

    async def waiting(self, session: str) -> list[Waiting]:
        reply = await self._scripts.run("list_queue", session=session)
        return [Waiting.model_validate(each) for each in reply["runs"]]

    async def withdraw(self, idem: str, session: str, run: str, *, by: str) -> None:
        await self._scripts.run("withdraw", idem=idem, session=session, run=run, by=by)

    async def cancel(self, idem: str, session: str, *, by: str, run: str | None = None) -> bool:
        """Whether the run had started."""
        reply = await self._scripts.run("cancel", idem=idem, session=session, by=by, run=run)
        return bool(reply["was_running"])

    async def steer(self, idem: str, session: str, request: Request) -> bool:
        """Whether a turn was running."""
        reply = await self._scripts.run("steer", idem=idem, session=session, request=request.pack())
        return bool(reply["was_running"])

    async def carry_on(
        self, idem: str, session: str, run: str, *, requester: str, origin: Conversation
    ) -> None:
        await self._scripts.run(
            "continue_run",
            idem=idem,
            session=session,
            run=run,
            requester=requester,
            origin=str(origin),
        )
