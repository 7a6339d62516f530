"""What the store holds about sessions, as Python sees it. Times are Unix milliseconds."""

import secrets
from typing import Literal

from pydantic import Json

from threadfleet_core.conversations import Conversation
from threadfleet_core.events import Usage, Value
from threadfleet_core.settings.places import Mode, Verbosity
from threadfleet_core.states import SessionState


def new_id(kind: Literal["s", "w", "a"]) -> str:
    """A short random id for a session, a worker or an approval."""
    return f"{kind}_" + "".join(secrets.choice("abcdefghjkmnpqrstuvwxyz23456789") for _ in range(9))


class Upload(Value):
    """A file attached to a message. Its address expires, and the message then has a new one."""

    id: str
    name: str
    url: str
    size: int
    media_type: str = ""


class Image(Value):
    media_type: str
    base64: str


Chore = Literal["diff", "pr", "sync", "undo", "fork"]


class Prompt(Value):
    text: str
    speaker: str = ""  # a display name. Without one, the text reaches the agent bare.
    speaker_id: str = ""
    quoted: str = ""  # the message that it replies to
    uploads: tuple[Upload, ...] = ()
    source: str = ""  # the conversation and id of the message that has the uploads
    fork_as: str = ""  # the new session's id, so that a fork that is done again makes no second one
    images: tuple[Image, ...] = ()  # filled in by the worker
    chore: Chore | None = None  # for the workspace, not the agent. `text` is its argument.


class Choice(Value):
    value: str
    name: str


COMMANDS = "/"
"""The key of the offer that lists the agent's own slash commands."""


class Offer(Value):
    """Something that the agent lets a person choose. Its `key` is "mode", "model" or its own."""

    key: str
    name: str
    current: str
    choices: tuple[Choice, ...]


class NewSession(Value):
    """What is fixed when a session is spawned."""

    id: str
    agent: str
    title: str
    backend: str
    mode: Mode = "persistent"
    owner: str
    account: str
    guild: str = ""
    origin: str  # the conversation in which it was asked for
    cwd: str = ""
    project: str = ""
    start_from: str = ""  # a branch or a pull request, as typed
    topic: str = ""  # a few words on what it is for
    verbosity: Verbosity = "normal"
    label: str = ""
    parent: str = ""  # the session whose agent asked for it
    depth: int = 0
    relay: bool = False  # its progress is shown in the parent's thread


class Session(NewSession):
    state: SessionState
    created_at: int
    active_at: int
    conversation: str = ""  # where it is bound
    awaiting_thread: bool = False
    reported: bool = False  # its parent has had its result
    run: str = ""
    last_error: str = ""
    usage: Json[Usage] | None = None
    total_tokens: float = 0
    total_cost: float = 0
    options: dict[str, str] = {}
    revision: int = 0  # rises with each change of options or epoch
    epoch: int = 0  # rises with each fresh conversation
    agent_session: str = ""
    backend_session: str = ""
    progress: Literal["", "prompted", "answered"] = ""  # how much of the conversation exists

    @property
    def bound_to(self) -> Conversation | None:
        return Conversation.parse(self.conversation) if self.conversation else None


class Overview(Session):
    """A session with what is stored around it."""

    queued: int = 0
    approvals: int = 0
    worker: str = ""
    channel: str = ""  # the one that its thread is in
    expires_at: int = 0
    expires_by: Literal["", "idle", "max_age"] = ""
    idle_limit: int = 0  # its binding's, 0 when off
    age_limit: int = 0
