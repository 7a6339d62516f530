"""A session's folders on this worker, and the way to run a program within them."""

from collections.abc import Sequence
from pathlib import Path

from threadfleet_core import tools
from threadfleet_core.records import Session
from threadfleet_workers.context import Context
from threadfleet_workers.processes import MARK, Mark

_ALWAYS_PASSED = ("LANG", "LC_ALL", "TZ")


class Cell:
    def __init__(self, context: Context, session: Session, mark: Mark) -> None:
        self.folder = context.settings.home / "sessions" / session.id
        """The worker's own. The session may use only the four below."""
        self.home, self.work, self.tmp = (self.folder / name for name in ("home", "work", "tmp"))
        self.given = self.folder / "given"
        """Written by the worker, and only read by the session."""
        self.holds_foreign_code = False
        """The checkout came from outside the team, so nothing in it may run unasked."""
        self._context, self._mark = context, mark
        self._project = context.settings.projects.get(session.project)

    def prepare(self) -> None:
        """Blocks on the disk."""
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        for folder in (self.home, self.work, self.tmp, self.given):
            folder.mkdir(exist_ok=True)

    def adopt(self, path: Path) -> None:
        """Make a tree that the worker has put in the session's folders the session's own."""

    def command(
        self, argv: Sequence[str], *, readable: Sequence[str] = (), writable: Sequence[str] = ()
    ) -> tuple[str, ...]:
        """What to run so that `argv` has the session's rights, and those paths besides."""
        return tuple(argv)

    def environment(self, passed: Sequence[str] = ()) -> dict[str, str]:
        """All that a program of this session gets, with these further variables of the worker's."""
        project, ours = self._project, self._context.environment
        names = (*_ALWAYS_PASSED, *passed, *(project.env if project else ()))
        env = {"PATH": tools.agent_path(), "HOME": str(self.home), "TMPDIR": str(self.tmp)}
        env |= {name: ours[name] for name in names if ours.get(name)}
        return env | (project.set_env if project else {}) | {MARK: str(self._mark)}
