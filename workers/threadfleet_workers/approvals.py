"""The permission requests that one agent is waiting on."""

import asyncio
import time
from collections.abc import Mapping
from typing import NamedTuple

from threadfleet_core.events import Notice, PermissionOption, PermissionRequest
from threadfleet_core.logs import log
from threadfleet_core.policy import automatic_answer
from threadfleet_core.settings.agents import Permissions
from threadfleet_workers.context import Context
from threadfleet_workers.outlet import Outlet

Answer = asyncio.Future[PermissionOption | None]
MOST_OPEN = 25
# A request is stored whole, since nobody can approve what they cannot read.
LARGEST_REQUEST = 2_000_000
_TOO_LARGE = Notice(text="A permission request was denied, because it was too large to show.")


class _Open(NamedTuple):
    request: PermissionRequest
    answer: Answer
    expires: float


class Approvals:
    def __init__(self, context: Context, outlet: Outlet, rule: Permissions) -> None:
        self.open: dict[str, _Open] = {}
        self._context, self._outlet, self._rule = context, outlet, rule

    @property
    def next_expiry(self) -> float:
        return min((each.expires for each in self.open.values()), default=float("inf"))

    def ask(self, request: PermissionRequest) -> Answer:
        answer: Answer = asyncio.get_running_loop().create_future()
        kind = automatic_answer(self._rule, request)
        if not kind and (len(self.open) >= MOST_OPEN or not request.options):
            kind = "reject_once"
        if not kind and len(request.to_json()) > LARGEST_REQUEST:
            kind = "reject_once"
            self._outlet.put(_TOO_LARGE)
        if kind:
            log.info("approval_decided", outcome=kind, by="rule", tool=request.kind)
            answer.set_result(_option(request, kind))
            return answer
        wait = self._context.settings.limits.approval_wait
        self.open[request.id] = _Open(request, answer, time.monotonic() + wait)
        self._outlet.put(request.model_copy(update={"expires_at": round(time.time() + wait)}))
        return answer

    def resolve(self, decisions: Mapping[str, int]) -> None:
        for name, choice in decisions.items():
            if (asked := self.open.pop(name, None)) and not asked.answer.done():
                # An expired request is denied, so that the agent can say what it did not do.
                request = asked.request
                option = request.options[choice] if choice >= 0 else _option(request, "reject_once")
                asked.answer.set_result(option)
                self._outlet.last_heard = time.monotonic()

    async def expire_overdue(self) -> None:
        """The store decides, since a click may have come first."""
        for name in [name for name, each in self.open.items() if each.expires <= time.monotonic()]:
            await self._outlet.flush()
            await self._context.store.runs.expire(name)

    def withdraw(self) -> None:
        for asked in self.open.values():
            if not asked.answer.done():
                asked.answer.set_result(None)
        self.open.clear()


def _option(request: PermissionRequest, kind: str) -> PermissionOption | None:
    """The option of that kind or, failing that, its "always" twin."""
    alike = [each for each in request.options if each.kind.split("_")[0] == kind.split("_")[0]]
    return min(alike, key=lambda each: each.kind != kind, default=None)
