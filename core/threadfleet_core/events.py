"""The facts in a session's event stream. Whatever a thread shows is drawn from these."""

from dataclasses import dataclass
from typing import ClassVar, Literal, Self

from pydantic import BaseModel, ConfigDict, Field

from threadfleet_core.errors import ADVICE, AgentFailure, Cause, Code
from threadfleet_core.markdown import shorten


class Value(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Payload(Value):
    """What happened. `type` is its name in the stream."""

    type: ClassVar[str]

    def to_json(self) -> str:
        return self.model_dump_json(exclude_defaults=True)


class ThreadRequested(Payload):
    """A spawn asks for a thread in the event's destination."""

    type = "thread_requested"
    name: str
    agent: str
    owner: str
    task: str = ""
    on_message: str = ""  # open the thread on this message, instead of posting a starter
    forum: bool | None = False  # None: the destination may be a forum, or one of its threads
    reply_path: str = ""  # reaches the person who asked when the channel cannot be written to


class Bound(Payload):
    """The session now lives in the event's destination."""

    type = "bound"
    session: str
    agent: str
    oneshot: bool = False


CloseReason = Literal["requested", "finished", "idle", "max_age", "archived", "deleted", "failed"]


class Closed(Payload):
    type = "closed"
    reason: CloseReason
    by: str = ""


class Notice(Payload):
    """Threadfleet's own words, as Markdown."""

    type = "notice"
    text: str


class RunQueued(Payload):
    """This message has to wait for other runs."""

    type = "run_queued"
    message: str


class RunStarted(Payload):
    type = "run_started"
    requester: str = ""


class TextDelta(Payload):
    type = "text_delta"
    text: str
    tag: Literal["agent_message_chunk", "agent_thought_chunk"] = "agent_message_chunk"
    starts_message: bool = False  # the agent began a new message, and sent no separator


class ToolCall(Payload):
    """A tool call as it now stands: each event carries all that is known so far."""

    type = "tool_call"
    id: str
    title: str = ""
    kind: str = "other"
    status: str = "pending"
    tag: Literal["tool_call", "tool_call_update"] = "tool_call"


class PlanStep(Value):
    text: str
    status: str = "pending"


class Status(Payload):
    """Any other update from the agent, under its ACP tag."""

    type = "status"
    tag: str
    text: str = ""
    plan: tuple[PlanStep, ...] = ()


OptionKind = Literal["allow_once", "allow_always", "reject_once", "reject_always"]


# "allow_session" is ours: the agent hears "allow_once", now and the next time.
Verdict = OptionKind | Literal["allow_session"]
Outcome = Verdict | Literal["answered", "skipped", "expired", "withdrawn"]
Answers = dict[str, str | bool | int | float | list[str | bool]]


class PermissionOption(Value):
    id: str
    name: str
    kind: Verdict


class FieldChoice(Value):
    value: str | bool
    label: str
    description: str = ""


class FormField(Value):
    key: str
    title: str
    description: str = ""
    kind: Literal["text", "number", "integer", "one", "many"] = "text"
    choices: tuple[FieldChoice, ...] = ()
    required: bool = False
    least: float | None = None  # bounds on a number, a text's length or the count of choices
    most: float | None = None


class Form(Value):
    fields: tuple[FormField, ...]


class PermissionRequest(Payload):
    """The agent waits for a person. `command`, `diff` and `detail` are whole, never cut.

    With a `form` it is a question, whose text is `title`.
    """

    type = "permission_request"
    id: str
    title: str
    kind: str = "other"
    command: str = ""
    diff: str = ""  # unified
    detail: str = ""  # the tool's input, when it is neither of those
    paths: tuple[str, ...] = Field(default=(), exclude=True)  # all that an edit names, absolute
    form: Form | None = None
    options: tuple[PermissionOption, ...]
    expires_at: int = 0  # Unix seconds
    grant: str = ""  # what "allow_session" would remember
    approvers: tuple[str, ...] = ()
    approver_roles: tuple[str, ...] = ()

    @property
    def can_allow_once(self) -> bool:
        return any(option.kind == "allow_once" for option in self.options)

    @property
    def subject(self) -> str:
        """One line for the record of decisions."""
        return shorten(" ⏎ ".join((self.command or self.title).splitlines()), 500)


class PermissionDecided(Payload):
    type = "permission_decided"
    id: str
    outcome: Outcome
    by: str = ""
    answer: str = ""  # to a question, in brief


class PermissionRuled(Payload):
    """A rule answered, so nobody was asked. It goes to the record of decisions alone."""

    type = "permission_ruled"
    request: PermissionRequest
    outcome: Outcome
    rule: str


class File(Payload):
    type = "file"
    name: str
    base64: str
    caption: str = ""  # Threadfleet's own words


class Usage(Value):
    tokens: int | None = None
    context_used: int | None = None
    context_size: int | None = None
    cost: float | None = None
    currency: str = "USD"


CancelReason = Literal["requested", "closed", "handover", "steered", "withdrawn", "agent"]


class Changes(Value):
    files: int
    added: int
    removed: int


class Done(Payload):
    """A run's ending, unless it failed."""

    type = "done"
    stop_reason: str = "end_turn"  # ACP's: also max_tokens, max_turn_requests, refusal, cancelled
    cancel_reason: CancelReason | None = None
    by: str = ""
    usage: Usage | None = None
    unsent: bool = False  # it was cancelled before its prompt had gone to the agent
    changes: Changes | None = None  # set when the turn changed the workspace


class Error(Payload):
    """A failed run's ending or, without a run, a failure of the session itself."""

    type = "error"
    code: Code
    cause: Cause
    hint: str = ""
    retryable: bool = False  # the turn was cut short, so asking to continue makes sense

    @classmethod
    def of(cls, failure: AgentFailure) -> Self:
        cause = failure.cause
        cut_short = (Cause.AGENT_DIED, Cause.AGENT_SILENT, Cause.TURN_TIMEOUT, Cause.WORKER_LOST)
        return cls(
            code=ADVICE[cause].code, cause=cause, hint=failure.hint, retryable=cause in cut_short
        )


class Repair(Payload):
    """A projector wrote to this message after losing its claim. Put it right."""

    type = "repair"
    key: str
    message_id: str


PAYLOADS: dict[str, type[Payload]] = {kind.type: kind for kind in Payload.__subclasses__()}


@dataclass(frozen=True, slots=True)
class Event:
    id: str  # the stream entry's
    payload: Payload
    to: str  # the conversation that shows it
    run: str = ""
    seq: int = 0

    @property
    def at(self) -> float:
        """When it was stored, in Unix seconds."""
        return int(self.id.partition("-")[0]) / 1000
