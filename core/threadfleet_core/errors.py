"""Failures, and what people are told about them."""

from enum import StrEnum
from typing import NamedTuple


class ThreadfleetError(Exception):
    """The root of every error that Threadfleet raises on purpose."""


class SetupError(ThreadfleetError):
    """The operator must change something. The message is one line and includes the fix."""


class Refusal(ThreadfleetError):
    """A request was turned down and nothing changed. The message is for the person who asked."""


class Code(StrEnum):
    BACKEND_MISSING = "ACP_BACKEND_MISSING"
    BACKEND_UNAVAILABLE = "ACP_BACKEND_UNAVAILABLE"
    SESSION_INIT_FAILED = "ACP_SESSION_INIT_FAILED"
    TURN_FAILED = "ACP_TURN_FAILED"
    DISPATCH_DISABLED = "ACP_DISPATCH_DISABLED"
    UNSUPPORTED_CONTROL = "ACP_BACKEND_UNSUPPORTED_CONTROL"
    STALE_BINDING = "ACP_STALE_BINDING"


class Cause(StrEnum):
    """Why something failed. Finer than a `Code`, since each cause has its own next step."""

    BACKEND_MISSING = "backend_missing"
    BACKEND_DOWN = "backend_down"
    AGENT_MISSING = "agent_missing"
    START_FAILED = "start_failed"
    LOGIN_MISSING = "login_missing"
    RESUME_FAILED = "resume_failed"
    WORKSPACE_FAILED = "workspace_failed"
    OPTION_REFUSED = "option_refused"
    THREAD_FAILED = "thread_failed"
    AGENT_ERROR = "agent_error"
    AGENT_DIED = "agent_died"
    AGENT_SILENT = "agent_silent"
    TURN_TIMEOUT = "turn_timeout"
    ENDLESS_OUTPUT = "endless_output"
    CHORE_FAILED = "chore_failed"
    UPLOAD_FAILED = "upload_failed"
    EMPTY_TURN = "empty_turn"
    WORKER_LOST = "worker_lost"
    UNSUPPORTED_CONTROL = "unsupported_control"


class Advice(NamedTuple):
    code: Code
    message: str
    next_step: str


_RETRY = "Send a message to try again; the worker's log has the details."
_CARRY_ON = "The conversation is kept: continue, or send a new message."

ADVICE: dict[Cause, Advice] = {
    Cause.BACKEND_MISSING: Advice(
        Code.BACKEND_MISSING,
        "The backend that runs this agent is not installed.",
        "An operator can run `threadfleet install` on the workers.",
    ),
    Cause.BACKEND_DOWN: Advice(
        Code.BACKEND_UNAVAILABLE, "The backend that runs this agent stopped.", _RETRY
    ),
    Cause.AGENT_MISSING: Advice(
        Code.SESSION_INIT_FAILED,
        "The agent is not installed on the worker.",
        "Send a message once an operator has fixed that.",
    ),
    Cause.START_FAILED: Advice(Code.SESSION_INIT_FAILED, "The agent would not start.", _RETRY),
    Cause.LOGIN_MISSING: Advice(
        Code.SESSION_INIT_FAILED,
        "The agent is not logged in.",
        "Send a message once an operator has given the workers a working key.",
    ),
    Cause.RESUME_FAILED: Advice(
        Code.SESSION_INIT_FAILED,
        "The agent could not resume this conversation, so nothing was run.",
        "It is still saved: send a message to try again, or start fresh.",
    ),
    Cause.WORKSPACE_FAILED: Advice(
        Code.SESSION_INIT_FAILED, "The session's folder could not be prepared.", _RETRY
    ),
    Cause.OPTION_REFUSED: Advice(
        Code.SESSION_INIT_FAILED,
        "The agent refused one of this session's options, so nothing was run.",
        "Choose another value, then send your message again.",
    ),
    Cause.THREAD_FAILED: Advice(
        Code.SESSION_INIT_FAILED,
        "Discord would not open a thread, so the session was dropped.",
        "Check that the bot may send messages and create public threads here.",
    ),
    Cause.AGENT_ERROR: Advice(Code.TURN_FAILED, "The agent reported an error.", _RETRY),
    Cause.AGENT_DIED: Advice(Code.TURN_FAILED, "The agent stopped unexpectedly.", _CARRY_ON),
    Cause.AGENT_SILENT: Advice(
        Code.TURN_FAILED, "The agent was silent for too long and was stopped.", _CARRY_ON
    ),
    Cause.TURN_TIMEOUT: Advice(
        Code.TURN_FAILED, "The turn reached its time limit and was stopped.", _CARRY_ON
    ),
    Cause.ENDLESS_OUTPUT: Advice(
        Code.TURN_FAILED, "The agent wrote far more than can be shown and was stopped.", _RETRY
    ),
    Cause.CHORE_FAILED: Advice(
        Code.TURN_FAILED, "That did not work.", "The files are as they were."
    ),
    Cause.UPLOAD_FAILED: Advice(
        Code.TURN_FAILED,
        "An attachment could not be fetched, so nothing was run.",
        "Send it again.",
    ),
    Cause.EMPTY_TURN: Advice(
        Code.TURN_FAILED,
        "The agent ended its turn without saying or doing anything.",
        "Ask again. If it repeats, an operator should check the agent's login and quota.",
    ),
    Cause.WORKER_LOST: Advice(
        Code.TURN_FAILED,
        "The worker running this turn was lost. The turn was not repeated.",
        _CARRY_ON,
    ),
    Cause.UNSUPPORTED_CONTROL: Advice(
        Code.UNSUPPORTED_CONTROL,
        "This agent or its backend cannot do that.",
        "Nothing was changed.",
    ),
}


class AgentFailure(ThreadfleetError):
    """An agent would not start, or its turn broke off.

    `detail` goes to the log alone, as it may hold anything. `hint` is ours and safe to show.
    """

    def __init__(self, cause: Cause, detail: str = "", *, hint: str = "") -> None:
        super().__init__(detail or hint or cause)
        self.cause = cause
        self.hint = hint
