"""The arguments that several scripts share."""

from dataclasses import dataclass

from threadfleet_core.conversations import Conversation
from threadfleet_core.records import Prompt


@dataclass(frozen=True, slots=True)
class Request:
    """A prompt, with who asked and where. A session without a binding answers there."""

    prompt: Prompt
    requester: str
    origin: Conversation
    message: str = ""
    barred: tuple[str, ...] = ()  # projects that the requester may not work on

    def pack(self) -> dict[str, object]:
        return {
            "chore": self.prompt.chore or False,
            "barred": self.barred,
            "prompt": self.prompt.model_dump_json(exclude_defaults=True),
            "requester": self.requester,
            "origin": str(self.origin),
            "message": self.message,
        }


@dataclass(frozen=True, slots=True)
class Place:
    """Where to bind a session. Messages with ids up to `since` were there before it."""

    conversation: Conversation
    since: str
    parent: str = ""

    def pack(self) -> dict[str, str]:
        return {"conversation": str(self.conversation), "since": self.since, "parent": self.parent}
