"""Settling what agents wait for, and the fleet's record of who decided what."""

from typing import NamedTuple

import orjson

from threadfleet_core.events import Form, Outcome, Value
from threadfleet_core.forms import Filled
from threadfleet_core.store.scripts import Scripts


class Decision(NamedTuple):
    outcome: Outcome
    by: str
    late: bool


class DecisionRecord(Value):
    """With neither `by` nor `rule`, the request expired or was withdrawn."""

    at: int  # Unix milliseconds
    session: str
    run: str = ""
    subject: str = ""
    outcome: Outcome
    by: str = ""
    rule: str = ""


class Approvals:
    def __init__(self, scripts: Scripts) -> None:
        self._scripts = scripts

    async def decide(
        self, idem: str, session: str, approval: str, *, choice: int, by: str
    ) -> Decision:
        return await self._settle(idem, session, approval, choice=choice, by=by)

    async def answer(
        self, idem: str, session: str, question: str, filled: Filled | None, *, by: str
    ) -> Decision:
        """With None, skip the question."""
        return await self._settle(
            idem,
            session,
            question,
            outcome="answered" if filled else "skipped",
            answers=filled and orjson.dumps(filled.answers).decode(),
            summary=filled and filled.summary,
            by=by,
        )

    async def expire(self, session: str, approval: str) -> None:
        await self._settle(f"expiry:{approval}", session, approval, outcome="expired")

    async def withdraw(self, session: str, approval: str) -> None:
        await self._settle(f"expiry:{approval}", session, approval, outcome="withdrawn")

    async def question(self, session: str, question: str) -> Form | Decision:
        """Its form while it is open, and afterwards what became of it."""
        reply = await self._scripts.run("find_question", session=session, approval=question)
        if "form" in reply:
            return Form.model_validate_json(reply["form"])
        return Decision(reply["outcome"], reply.get("by", ""), late=True)

    async def record(self, *, count: int = 50, session: str | None = None) -> list[DecisionRecord]:
        """The latest decisions in the fleet, or in one session, newest first."""
        found: list[DecisionRecord] = []
        before = None
        while len(found) < count:
            page = await self._scripts.run("list_decisions", before=before, session=session)
            found += map(DecisionRecord.model_validate, page["decisions"])
            if not (before := page.get("last")):
                break
        return found[:count]

    async def _settle(self, idem: str, session: str, approval: str, **how: object) -> Decision:
        reply = await self._scripts.run(
            "decide", idem=idem, session=session, approval=approval, **how
        )
        return Decision(reply["outcome"], reply.get("by", ""), "late" in reply)
