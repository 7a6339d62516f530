"""Opens the thread that a spawn asked for. Every step can be repeated after a crash."""

from contextlib import suppress

from threadfleet_core.conversations import Conversation
from threadfleet_core.errors import AgentFailure, Cause, Refusal
from threadfleet_core.events import Error
from threadfleet_core.logs import log
from threadfleet_core.store import Store
from threadfleet_core.store.requests import Place
from threadfleet_projector.courier import Courier, Rejected
from threadfleet_projector.discord_api import (
    FORUM_TYPES,
    THREAD_TYPES,
    ErrorCode,
    Request,
    Unanswered,
)
from threadfleet_projector.ledger import Opening
from threadfleet_projector.rendering import Body, Post, failure_text, starter
from threadfleet_projector.voices import message_json
from threadfleet_projector.writer import Writer

STARTER = "starter"
EPHEMERAL = 1 << 6
ARCHIVE_AFTER_MINUTES = 10_080


async def open_thread(opening: Opening, store: Store, courier: Courier, writer: Writer) -> None:
    ledger, session = courier.ledger, courier.claim.session
    channel, request = Conversation.parse(opening.channel), opening.request
    try:
        if request.forum is None:
            await _find_channel(opening, courier)
            return
        if not request.on_message and STARTER not in ledger.sent:
            post = Post(key=STARTER, to=opening.channel, body=starter(request))
            await writer.write(post, "urgent", "forum" if request.forum else "bot")
            return
        # A thread takes its message's id. Bound first, it has no moment in which it is unbound.
        thread = channel.beside(request.on_message or ledger.sent[STARTER].id)
        place = Place(thread, thread.id, channel.id)
        if not request.forum:
            await store.bindings.bind_thread(session, place, exists=False)
            await _start_thread(courier, channel, thread, request.name)
        await store.bindings.bind_thread(session, place, exists=True)
    except (Rejected, Refusal) as reason:
        log.warning("thread_failed", channel=opening.channel, reason=str(reason))
        await close_threadless(store, session)
        await _report_failure(opening, courier)
    else:
        ledger.thread = str(thread)
        ledger.sent.pop(STARTER, None)
    ledger.opening, ledger.quiet_until = None, 0


async def close_threadless(store: Store, session: str) -> None:
    await store.sessions.close(f"thread:{session}", session, "failed")


async def _find_channel(opening: Opening, courier: Courier) -> None:
    """An agent knows only where it talks. A thread opens beside that, if it is one itself."""
    place = Conversation.parse(opening.channel)
    found = await courier.send(place, Request("GET", f"/channels/{place.id}"))
    if found["type"] in THREAD_TYPES:
        opening.channel = str(place.beside(found["parent_id"]))
    else:
        opening.request = opening.request.model_copy(update={"forum": found["type"] in FORUM_TYPES})


async def _start_thread(
    courier: Courier, channel: Conversation, thread: Conversation, name: str
) -> None:
    path = f"/channels/{channel.id}/messages/{thread.id}/threads"
    json = {"name": name, "auto_archive_duration": ARCHIVE_AFTER_MINUTES}
    try:
        await courier.send(channel, Request("POST", path, json))
    except Rejected as rejection:
        if rejection.code != ErrorCode.THREAD_EXISTS:
            raise


async def _report_failure(opening: Opening, courier: Courier) -> None:
    ledger, channel = courier.ledger, Conversation.parse(opening.channel)
    body = Body(content=failure_text(Error.of(AgentFailure(Cause.THREAD_FAILED))))
    ledger.intent = None
    courier.claim.note_settled(channel, None)
    if STARTER in ledger.sent or not (opening.request.reply_path or opening.request.forum):
        ledger.add(Post(key=STARTER, to=opening.channel, body=body, final=True))
    elif path := opening.request.reply_path:
        with suppress(Unanswered):
            json = message_json(body) | {"flags": EPHEMERAL}
            await courier.api(channel).send(Request("POST", path, json))
