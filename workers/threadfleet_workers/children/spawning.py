"""What the `sessions_spawn` tool does."""

import hashlib
from typing import Literal, NamedTuple

from threadfleet_core import masking
from threadfleet_core.conversations import Conversation
from threadfleet_core.errors import Refusal
from threadfleet_core.events import Notice
from threadfleet_core.markdown import plain, shorten
from threadfleet_core.policy import Location
from threadfleet_core.records import NewSession, Prompt
from threadfleet_core.settings.fleet import Settings
from threadfleet_core.spawning import Wish, plan_session, plan_thread
from threadfleet_core.store import Store
from threadfleet_core.store.link import StoreRefused
from threadfleet_core.store.requests import Request

LONGEST_TASK = 100_000


class Order(NamedTuple):
    task: str
    agent: str
    mode: Literal["run", "session"]
    thread: bool
    sandbox: Literal["inherit", "require"]
    stream_to: Literal["parent"] | None
    cwd: str
    label: str


def name_of(child: NewSession) -> str:
    return f"**{plain(child.label or child.title)}** `{child.id}`"


async def spawn_child(
    settings: Settings, store: Store, caller: str, order: Order
) -> dict[str, str]:
    if not 0 < len(order.task.strip()) <= LONGEST_TASK:
        return {"status": "error", "error": f"task must have 1 to {LONGEST_TASK} characters"}
    if order.mode == "session" and not order.thread:
        return {
            "status": "error",
            "error": 'mode "session" needs thread=true, for people to talk in',
        }
    # These reach a thread, and a branch's name, without passing through the outlet.
    order = order._replace(
        task=masking.known.mask(order.task), label=masking.known.mask(order.label)
    )
    try:
        return {"status": "accepted", **await _spawn(settings, store, caller, order)}
    except Refusal as refusal:
        return {"status": "forbidden", "error": str(refusal)}
    except StoreRefused:
        return {"status": "error", "error": "the fleet's store is full"}


async def _spawn(settings: Settings, store: Store, caller: str, order: Order) -> dict[str, str]:
    parent = await store.sessions.find(caller)
    if not parent or parent.state == "closed":
        raise Refusal("Your own session is closed.")
    here = parent.bound_to or Conversation.parse(parent.origin)
    wish = Wish(
        owner=parent.owner,
        at=Location(here.account, parent.guild, here.id, parent.channel),
        origin=here,
        agent=order.agent or parent.agent,
        mode="oneshot" if order.mode == "run" else "persistent",
        task=order.task,
        cwd=order.cwd,
        label=order.label,
        parent=parent,
        relay=order.stream_to == "parent",
        must_be_confined=order.sandbox == "require",
    )
    child = plan_session(settings, wish, has_prompt=True)
    # MCP has no idempotency key, so the same order in the same turn counts as a repeat.
    digest = hashlib.sha256(repr(order).encode()).hexdigest()[:16]
    spawned = await store.sessions.spawn(
        f"child:{parent.run or parent.id}:{digest}",
        child,
        where=plan_thread(child, order.task, here, forum=None) if order.thread else None,
        request=Request(Prompt(text=order.task), parent.owner, here),
        announcement=Notice(text=f"↳ Started {name_of(child)}: {plain(shorten(order.task, 300))}"),
    )
    return {"session": spawned.session, "run": spawned.run}
