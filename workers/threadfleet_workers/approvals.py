"""The permission requests and questions that one agent is waiting on."""

import asyncio
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from threadfleet_core.errors import Refusal
from threadfleet_core.events import (
    Answers,
    Notice,
    PermissionOption,
    PermissionRequest,
    PermissionRuled,
)
from threadfleet_core.grants import Grant, grant_for
from threadfleet_core.logs import log
from threadfleet_core.policy import Policy, Ruling
from threadfleet_core.records import Session
from threadfleet_workers.backends.interface import FilledForm
from threadfleet_workers.cells import Cell
from threadfleet_workers.context import Context
from threadfleet_workers.outlet import Outlet

Answer = asyncio.Future[PermissionOption | None]
MOST_OPEN = 25
# A request is stored whole, since nobody can approve what they cannot read.
LARGEST_REQUEST = 2_000_000
_TOO_LARGE = Notice(text="A permission request was denied, because it was too large to show.")
_NO_CHOICE = -1


class _Open(NamedTuple):
    request: PermissionRequest
    answer: Answer
    expires: float

    @property
    def due(self) -> float:
        """At once, if the agent has stopped waiting."""
        return 0 if self.answer.cancelled() else self.expires


class Approvals:
    def __init__(
        self, context: Context, outlet: Outlet, session: Session, cell: Callable[[], Cell]
    ) -> None:
        self.open: dict[str, _Open] = {}
        self.grants = frozenset[str]()
        self._context, self._outlet, self._session, self._cell = context, outlet, session, cell

    @property
    def next_expiry(self) -> float:
        return min((each.due for each in self.open.values()), default=float("inf"))

    def ask(self, request: PermissionRequest) -> Answer:
        answer: Answer = asyncio.get_running_loop().create_future()
        grant = self._grant_for(request)
        if ruling := self._ruling(request, grant) or self._obstacle(request):
            outcome, rule = ruling
            log.info("approval_decided", outcome=outcome, by="rule", tool=request.kind)
            self._outlet.put(PermissionRuled(request=request, outcome=outcome, rule=rule))
            answer.set_result(_option(request, outcome))
            return answer
        wait, access = self._context.settings.limits.approval_wait, self._context.settings.access
        shown: dict[str, object] = {"expires_at": round(time.time() + wait)}
        if not request.form:
            shown |= {"options": _offered(request, grant), "grant": grant.id if grant else ""}
            shown |= {"approvers": access.approvers, "approver_roles": access.approver_roles}
        request = request.model_copy(update=shown)
        self.open[request.id] = _Open(request, answer, time.monotonic() + wait)
        self._outlet.put(request)
        return answer

    def resolve(self, decisions: Mapping[str, int | Answers]) -> None:
        for name, reply in decisions.items():
            if (asked := self.open.pop(name, None)) and not asked.answer.done():
                asked.answer.set_result(_for_agent(asked.request, reply))
                self._outlet.last_heard = time.monotonic()

    async def expire_overdue(self) -> None:
        """The store decides, since a click may have come first."""
        stored = self._context.store.approvals
        for asked in [each for each in self.open.values() if each.due <= time.monotonic()]:
            await self._outlet.flush()
            end = stored.withdraw if asked.answer.cancelled() else stored.expire
            try:
                await end(self._session.id, asked.request.id)
            except Refusal:  # Its run had ended before it could be stored.
                self.resolve({asked.request.id: _NO_CHOICE})

    def withdraw(self) -> None:
        for asked in self.open.values():
            if not asked.answer.done():
                asked.answer.set_result(None)
        self.open.clear()

    def _grant_for(self, request: PermissionRequest) -> Grant | None:
        cwd = Path(self._session.cwd)
        workspace = cwd if cwd.is_absolute() else self._cell().work
        return grant_for(request, workspace) if request.can_allow_once else None

    def _ruling(self, request: PermissionRequest, grant: Grant | None) -> Ruling | None:
        if request.form:
            return None
        ruling = Policy(self._context.settings).ruling(
            self._session, request, foreign_code=self._cell().holds_foreign_code
        )
        if not ruling and grant and grant.id in self.grants:
            return Ruling("allow_once", f"allowed for this session: {grant.covers}")
        return ruling

    def _obstacle(self, request: PermissionRequest) -> Ruling | None:
        if not request.options:
            return Ruling("reject_once", "nothing to choose from")
        if len(self.open) >= MOST_OPEN:
            return Ruling("reject_once", "too many open requests")
        if len(request.to_json()) > LARGEST_REQUEST:
            self._outlet.put(_TOO_LARGE)
            return Ruling("reject_once", "too large to show")
        return None


def _offered(request: PermissionRequest, grant: Grant | None) -> tuple[PermissionOption, ...]:
    """An agent's "always" may loosen its mode or write rules into the checkout. ACP does not say
    which do, so one is offered only for want of a "once"."""
    replaced = {
        each.kind.replace("once", "always") for each in request.options if "once" in each.kind
    }
    options = tuple(each for each in request.options if each.kind not in replaced)
    if not grant:
        return options
    return (*options, PermissionOption(id="", name=grant.covers, kind="allow_session"))


def _for_agent(request: PermissionRequest, reply: int | Answers) -> PermissionOption | None:
    if not isinstance(reply, int):
        return FilledForm(answers=reply)
    if reply == _NO_CHOICE:
        # An expired request is denied, so that the agent can say what it did not do.
        return _option(request, "reject_once")
    chosen = request.options[reply]
    return _option(request, "allow_once") if chosen.kind == "allow_session" else chosen


def _option(request: PermissionRequest, kind: str) -> PermissionOption | None:
    """The option of that kind or, failing that, its "always" twin."""
    alike = [each for each in request.options if each.kind.split("_")[0] == kind.split("_")[0]]
    return min(alike, key=lambda each: each.kind != kind, default=None)
