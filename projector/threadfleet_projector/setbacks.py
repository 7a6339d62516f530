"""What to do when a request does not go through. Nothing may hold up a session for good."""

from threadfleet_core.conversations import Conversation
from threadfleet_core.logs import log
from threadfleet_core.store import Store
from threadfleet_core.tasks import backoff
from threadfleet_projector.courier import Courier, Later, Rejected
from threadfleet_projector.discord_api import ErrorCode, Unanswered
from threadfleet_projector.ledger import ASIDE, Stall
from threadfleet_projector.rendering import Body, Post
from threadfleet_projector.schedule import Step
from threadfleet_projector.threads import close_threadless

# Denials count towards the 10,000 in ten minutes for which Discord bans an address.
LONGEST_DENIAL_WAIT = 120
LONGEST_OUTAGE_WAIT = 5
# Without a nonce, give a request that is still on its way time to show up in history.
HISTORY_LAG = 1


class Setbacks:
    def __init__(self, courier: Courier, store: Store) -> None:
        self._ledger, self._claim, self._settings = courier.ledger, courier.claim, courier.settings
        self._store = store

    def clear(self, step: Step) -> None:
        stall = self._ledger.stalls.pop(step.to, None) if step.priority != "optional" else None
        if stall and stall.dropped:
            text = f"⚠ {stall.dropped} message(s) were dropped while the bot could not post here."
            self._say(step, f"dropped@{self._claim.folded}", text)

    async def note(self, step: Step, setback: Later | Rejected | Unanswered) -> None:
        ledger, now = self._ledger, self._claim.now()
        if step.kind == "mark":
            wait = setback.seconds if isinstance(setback, Later) else LONGEST_OUTAGE_WAIT
            ledger.hourglasses[step.subject].at = now + wait
        if step.priority == "optional":
            return
        if isinstance(setback, Later):
            if setback.only_lazy:
                ledger.quiet_until = now + setback.seconds
            else:
                ledger.stalls.setdefault(step.to, Stall()).until = now + setback.seconds
            return
        log.warning("discord_request_failed", thread=step.to, step=step.kind, reason=str(setback))
        if isinstance(setback, Unanswered):
            has_nonce = not ledger.intent or ledger.intent.voice == "bot"
            first = 0.05 if has_nonce else HISTORY_LAG
            await self._stall(step, first, LONGEST_OUTAGE_WAIT, denied=False)
        elif setback.code == ErrorCode.UNKNOWN_CHANNEL:
            self._abandon(step.to)
            await self._store.bindings.close_session(Conversation.parse(step.to), "deleted")
        elif setback.is_denial:
            await self._stall(step, 1, LONGEST_DENIAL_WAIT, denied=True)
        else:
            self._leave_out(step, setback)

    async def _stall(self, step: Step, first: float, longest: float, *, denied: bool) -> None:
        stall, now = self._ledger.stalls.setdefault(step.to, Stall()), self._claim.now()
        if denied and not stall.denied:  # An outage before it does not count against its time.
            stall.since, stall.failures, stall.denied = 0, 0, True
        stall.since, stall.failures = stall.since or now, stall.failures + 1
        give_up = self._settings.discord.give_up if denied else self._settings.store.retention
        stall.until = now + backoff(stall.failures, first=first, longest=min(longest, give_up))
        if now - stall.since < give_up:
            stall.until = min(stall.until, stall.since + give_up)
        else:  # From now on, what gathers between two tries gets only one, so nothing piles up.
            if self._ledger.opening:
                await close_threadless(self._store, self._claim.session)
            stall.dropped += self._abandon(step.to)

    def _abandon(self, to: str) -> int:
        self._claim.note_settled(Conversation.parse(to), None)
        self._ledger.opening = None
        dropped = self._ledger.abandon(to)
        log.warning("output_dropped", thread=to, messages=dropped)
        return dropped

    def _leave_out(self, step: Step, rejection: Rejected) -> None:
        """Discord will not take this content. A later version of the message may do better."""
        ledger, post = self._ledger, self._ledger.outbox[step.subject]
        is_first = post.key not in ledger.refused and not post.key.endswith(ASIDE)
        ledger.refused += [post.key] * is_first
        ledger.close(post)
        ledger.quiet_until = self._claim.now() + self._settings.stream.coalesce
        if is_first:
            filtered = rejection.code in (ErrorCode.FILTERED, ErrorCode.HARMFUL_LINK)
            who = "This server's content filter blocked" if filtered else "Discord refused"
            self._say(step, post.key, f"⚠ {who} part of the output here (code {rejection.code}).")

    def _say(self, step: Step, about: str, text: str) -> None:
        self._ledger.add(Post(key=about + ASIDE, to=step.to, body=Body(content=text), final=True))
