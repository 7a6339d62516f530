"""What a session's delivery has left to do, most pressing first, and how soon each may be tried."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from threadfleet_core.store.deliveries import Priority
from threadfleet_projector.ledger import Ledger


class Step(NamedTuple):
    at: float
    kind: Literal["open", "write", "delete", "rewrite", "mark", "type"]
    to: str
    subject: str = ""  # a post's key, a stray's id, or a run
    priority: Priority = "urgent"


def steps(ledger: Ledger) -> Iterator[Step]:
    def free_at(to: str) -> float:
        return ledger.stalls[to].until if to in ledger.stalls else 0

    if opening := ledger.opening:
        yield Step(free_at(opening.channel), "open", opening.channel)
        return
    if intent := ledger.intent:
        yield Step(free_at(intent.post.to), "write", intent.post.to, intent.post.key)
        return

    lazy, first_create = [], dict[str, str]()
    creates = [post for post in ledger.outbox.values() if post.key not in ledger.sent]
    for post in creates:
        first_create.setdefault(post.to, post.key)
    # Messages are created in order, so an urgent one hurries those before it.
    hurried = {first_create[post.to] for post in creates if not post.lazy}
    for key, post in ledger.outbox.items():
        if key not in ledger.sent and key != first_create[post.to]:
            continue
        if post.lazy and key not in hurried:
            lazy.append(
                Step(max(free_at(post.to), ledger.quiet_until), "write", post.to, key, "lazy")
            )
        else:
            yield Step(free_at(post.to), "write", post.to, key)
    yield from lazy

    for message, stray in ledger.strays.items():
        yield Step(free_at(stray.to), "delete", stray.to, message)
    for key, contested in ledger.contested.items():
        if contested.rewrite_at:
            yield Step(contested.rewrite_at, "rewrite", "", key)
    for run, mark in ledger.hourglasses.items():
        if not (mark.is_wanted and mark.is_shown):
            yield Step(mark.at, "mark", mark.to, run, "optional")
    to = ledger.render.typing_in
    if to and not ledger.outbox and not (to in ledger.stalls and ledger.stalls[to].denied):
        yield Step(max(free_at(to), ledger.typing_at), "type", to, priority="optional")
