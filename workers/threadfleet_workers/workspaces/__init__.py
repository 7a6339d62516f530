"""A session's files: its checkout of a project, and the chores that people ask for in it."""

from collections.abc import Callable

from threadfleet_core.events import Changes, Payload
from threadfleet_core.records import Prompt, Session
from threadfleet_workers.cells import Cell
from threadfleet_workers.context import Context

Tell = Callable[[Payload], None]


class Workspace:
    """Trouble that a person should hear of is an AgentFailure with a hint."""

    def __init__(self, context: Context, session: Session, cell: Cell, tell: Tell) -> None:
        self._context, self._session, self._cell, self._tell = context, session, cell, tell

    async def prepare(self) -> None:
        """Make `cell.work` ready. It costs next to nothing when it already is."""

    async def changes(self) -> Changes | None:
        """How the work differs from where it started, if that has changed since the last call."""
        return None

    async def do(self, chore: Prompt) -> Prompt | None:
        """Do `chore.chore` and tell the result. Returns what the agent should be told next."""
        raise NotImplementedError
