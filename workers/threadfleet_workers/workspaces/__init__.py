"""A session's files: its checkout of a project, and the chores that people ask for in it."""

import asyncio
import errno
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from functools import cached_property

from threadfleet_core.errors import AgentFailure, Cause
from threadfleet_core.events import Changes, Notice, Payload, Value
from threadfleet_core.logs import log
from threadfleet_core.markdown import code, shorten
from threadfleet_core.records import Prompt, Session
from threadfleet_core.settings.projects import ProjectSettings
from threadfleet_workers.cells import Cell
from threadfleet_workers.context import Context
from threadfleet_workers.workspaces import spares
from threadfleet_workers.workspaces.branches import Branch, branch_name, choose_branch
from threadfleet_workers.workspaces.checkout import Checkout
from threadfleet_workers.workspaces.diffs import Diff
from threadfleet_workers.workspaces.github import GitHub
from threadfleet_workers.workspaces.landing import Landing, credit
from threadfleet_workers.workspaces.mirror import Mirror
from threadfleet_workers.workspaces.news import News
from threadfleet_workers.workspaces.programs import DISK_FULL, Trouble
from threadfleet_workers.workspaces.setup import Downloads, Setup

Tell = Callable[[Payload], None]

_COUNT_PATIENCE = 10
_NO_PROJECT = (
    "This session has no project, so it has no branch. Start one with `/acp spawn project:`."
)


class Record(Value):
    """What the worker knows of a checkout. Without one, no agent has had the folder."""

    branch: Branch
    is_trusted: bool  # it began as the default branch, so its set-up may fill the download cache
    is_set_up: bool = False
    counted: str = ""  # the tree that `changes` last saw
    seen: tuple[str, ...] = ()  # the news that the agent has had


@contextmanager
def failing_as(cause: Cause) -> Iterator[None]:
    try:
        yield
    except Trouble as trouble:
        raise AgentFailure(cause, trouble.detail, hint=trouble.hint) from trouble
    except OSError as error:
        hint = DISK_FULL if error.errno == errno.ENOSPC else f"{error.strerror}."
        raise AgentFailure(cause, str(error), hint=hint) from error


class Workspace:
    """Trouble that a person should hear of is an AgentFailure with a hint."""

    def __init__(self, context: Context, session: Session, cell: Cell, tell: Tell) -> None:
        self._context, self._session, self._cell, self._tell = context, session, cell, tell
        self._file = cell.folder / "workspace.json"
        self._just_told: list[str] = []

    async def prepare(self) -> None:
        """Make `cell.work` ready. It costs next to nothing when it already is."""
        if not self._session.project:
            return
        with failing_as(Cause.WORKSPACE_FAILED):
            if not self._file.exists():
                await self._check_out()
            record = self._record
            self._cell.holds_foreign_code = bool(record.branch.fork_pull)
            if not record.is_set_up:
                await self._set_up(record)
                self._note(is_set_up=True)

    async def changes(self) -> Changes | None:
        """How the work differs from its base, if that has changed since the last call."""
        if not self._session.project:
            return None
        try:
            async with asyncio.timeout(_COUNT_PATIENCE):
                return await self._count()
        except (Trouble, OSError, ValueError) as error:  # The turn went well all the same.
            log.warning("changes_not_counted", detail=repr(error)[:2000])
            return None

    async def do(self, chore: Prompt) -> Prompt | None:
        """Do `chore.chore` and tell the result. Returns what the agent should be told next."""
        with failing_as(Cause.CHORE_FAILED):
            if not self._session.project:
                raise Trouble(_NO_PROJECT)
            branch, checkout = self._record.branch, self._checkout
            if chore.chore == "sync":
                return await self._sync(branch, chore)
            if chore.chore == "diff":
                diff = await Diff.of(self._view, branch)
                self._tell(await diff.show(self._view, branch))
            else:
                landing = Landing(branch, checkout, self._mirror, self._github)
                author, topic = credit(chore, self._project.authors), self._session.topic
                self._tell(await landing.land(title=chore.text, topic=topic, author=author))
            return None

    def portable_record(self) -> bytes:
        """For `rebuilding`. Set-up then runs again, on files that an agent has had."""
        if not self._session.project:
            return b""
        record = self._record.model_copy(update={"is_set_up": False, "is_trusted": False})
        return record.model_dump_json().encode()

    def forget(self) -> None:
        self._file.unlink(missing_ok=True)

    @asynccontextmanager
    async def rebuilding(self, portable: bytes, is_fork: bool) -> AsyncIterator[None]:
        """Gives the block a new checkout to put saved work in. A fork gets a branch of its own."""
        record, checkout = Record.model_validate_json(portable), self._checkout
        branch = record.branch
        tips = await self._mirror.fetch(branch.fork_pull)
        if branch.start not in tips.refs.values():
            await self._mirror.recover(branch.start)
        await checkout.create(tips, branch, is_named=False)
        yield
        await checkout.refresh(tips, branch)
        if is_fork:
            own = branch_name(self._project.branch_prefix, self._session)
            await checkout.shell(
                'git branch --force "$1"; git symbolic-ref HEAD "refs/heads/$1"', own
            )
            record = record.model_copy(update={"branch": branch.model_copy(update={"name": own})})
        self._save(record)
        spares.restock(self._mirror, tips.refs["refs/default"])

    async def _check_out(self) -> None:
        own = branch_name(self._project.branch_prefix, self._session)
        branch, tips = await choose_branch(
            own, self._session.start_from, self._mirror, self._github
        )
        await self._checkout.create(tips, branch)
        default = tips.refs["refs/default"]
        self._save(Record(branch=branch, is_trusted=branch.start == default))
        spares.restock(self._mirror, default)

    async def _set_up(self, record: Record) -> None:
        project, cell = self._project, self._cell
        if project.setup and cell.holds_foreign_code:
            text = (
                "This pull request comes from a fork, so the set-up was not run. Once you trust "
                f"its code, ask the agent to run {code(shorten(project.setup, 200))}."
            )
            self._tell(Notice(text=text))
        elif project.setup:
            downloads = Downloads(self._mirror.folder, self._session.project, project, cell)
            await Setup(project, cell, self._tell).run(downloads, is_trusted=record.is_trusted)

    async def _count(self) -> Changes | None:
        # Only now is it sure that the news got through. Until then, a sync repeats it.
        if told := self._just_told:
            self._just_told = []
            self._note(seen=(*self._record.seen, *told))
        record = self._record
        known = record.counted or f"{record.branch.start}^{{tree}}"
        diff = await Diff.of(self._view, record.branch, known=known)
        if diff.new != record.counted:
            self._note(counted=diff.new)
        return diff.changes if diff.files else None

    async def _sync(self, branch: Branch, chore: Prompt) -> Prompt | None:
        tips = await self._mirror.fetch(branch.fork_pull)
        await self._checkout.refresh(tips, branch)
        news = News(seen=set(self._record.seen))
        await news.add_commits(self._checkout, branch, tips)
        if self._github:
            await news.add_feedback(self._github, branch)
        self._tell(news.notice)
        self._just_told = news.keys
        return Prompt(text=news.text, speaker_id=chore.speaker_id) if news.sections else None

    @property
    def _record(self) -> Record:
        """Read each time, since another worker on this disk may have had the session."""
        return Record.model_validate_json(self._file.read_bytes())

    def _note(self, **changes: object) -> None:
        self._save(self._record.model_copy(update=changes))

    def _save(self, record: Record) -> None:
        draft = self._file.with_suffix(".draft")
        draft.write_text(record.model_dump_json(), encoding="utf-8")
        draft.replace(self._file)

    @property
    def _project(self) -> ProjectSettings:
        if project := self._context.settings.projects.get(self._session.project):
            return project
        raise Trouble(f"The worker's settings have no project {code(self._session.project)}.")

    @property
    def _token(self) -> str:
        name = self._project.token_env
        token = self._context.environment.get(name, "").strip()
        if name and not token:
            raise Trouble(f"The workers need {code(name)}, the project's token.")
        return token

    @cached_property
    def _mirror(self) -> Mirror:
        return Mirror(self._context.settings.home, self._project.repo, self._token)

    @cached_property
    def _github(self) -> GitHub | None:
        return GitHub.of(self._project, self._token)

    @cached_property
    def _checkout(self) -> Checkout:
        return Checkout(self._cell, self._mirror)

    @cached_property
    def _view(self) -> Checkout:
        return Checkout(self._cell, self._mirror, only_looks=True)
