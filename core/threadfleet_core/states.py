"""Both state machines. The Lua scripts refuse any move that is not listed here."""

from enum import StrEnum


class SessionState(StrEnum):
    CREATING = "creating"
    IDLE = "idle"
    RUNNING = "running"
    CANCELLING = "cancelling"
    ERROR = "error"
    CLOSED = "closed"


class RunState(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    COMPLETED = "completed"
    FAILED = "failed"
    CANCELLED = "cancelled"


_S, _R = SessionState, RunState

SESSION_MOVES = {
    _S.CREATING: {_S.IDLE, _S.ERROR, _S.CLOSED},
    _S.IDLE: {_S.RUNNING, _S.ERROR, _S.CLOSED},
    _S.RUNNING: {_S.IDLE, _S.CANCELLING, _S.ERROR, _S.CLOSED},
    _S.CANCELLING: {_S.IDLE, _S.ERROR, _S.CLOSED},
    _S.ERROR: {_S.IDLE, _S.CLOSED},
    _S.CLOSED: {_S.IDLE},
}

RUN_MOVES = {
    _R.QUEUED: {_R.RUNNING, _R.CANCELLED, _R.FAILED},
    _R.RUNNING: {_R.COMPLETED, _R.FAILED, _R.CANCELLED},
    _R.COMPLETED: set(),
    _R.FAILED: set(),
    _R.CANCELLED: set(),
}
