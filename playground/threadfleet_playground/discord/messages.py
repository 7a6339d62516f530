"""Posting, editing, deleting and reading messages."""

import copy
import itertools
import time
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from typing import Any

from . import attachments, limits, mentions, objects
from .errors import invalid_form, refusal
from .objects import (
    COMPONENTS_V2,
    EPHEMERAL,
    GUILD_ID,
    HAS_THREAD,
    LOADING,
    ChannelType,
    ComponentType,
    Json,
    MessageType,
)
from .state import Event, Ping, Revision, State, Upload

_COMPONENT_DEFAULTS: dict[int, Json] = {
    ComponentType.SELECT: {"min_values": 1, "max_values": 1},
    ComponentType.SEPARATOR: {"spacing": 1, "divider": True},
    ComponentType.CONTAINER: {"accent_color": None, "spoiler": False},
}


def draft(
    state: State,
    channel_id: str,
    author: Json,
    body: Json,
    uploads: Sequence[Upload] = (),
    **fields: Any,
) -> tuple[Json, list[str]]:
    """A checked message that is not posted yet, and whom it mentions."""
    message = objects.message(state.new_id(), channel_id, author)
    message["flags"] = (body.get("flags") or 0) & ~EPHEMERAL | fields.pop("flags", 0)
    message |= _reply_fields(state, channel_id, body.get("message_reference")) | fields
    return message, _fill(state, message, body, uploads)


def post(
    state: State,
    channel: Json,
    author: Json,
    body: Json,
    uploads: Sequence[Upload] = (),
    **fields: Any,
) -> Json:
    if channel["type"] == ChannelType.FORUM:
        raise refusal(50008)
    return publish(state, *draft(state, channel["id"], author, body, uploads, **fields))


def publish(state: State, message: Json, mentioned: Sequence[str] = ()) -> Json:
    channel = state.channel(message["channel_id"])
    state.messages[message["id"]] = message
    _shelf(state, message).append(message)
    if not message["flags"] & EPHEMERAL:
        if objects.is_archived(channel):
            channel["thread_metadata"].update(archived=False, archive_timestamp=objects.now())
            state.emit(Event("THREAD_UPDATE", channel, channel["id"]))
        channel["last_message_id"] = message["id"]
        if objects.is_thread(channel):
            channel["message_count"] += 1
            channel["total_message_sent"] += 1
        if message["author"].get("bot"):
            state.typing_until.pop(channel["id"], None)
    _record(state, message, mentioned, on_edit=False)
    announce(state, "MESSAGE_CREATE", message)
    message.pop("nonce", None)  # history never shows it
    return message


def post_notice(state: State, channel: Json, author: Json, kind: int, **fields: Any) -> Json:
    """A system message, which Discord writes in the name of whoever caused it."""
    blank = objects.message(state.new_id(), channel["id"], author)
    return publish(state, blank | {"type": kind} | fields)


def edit(state: State, message: Json, body: Json, uploads: Sequence[Upload] = ()) -> Json:
    require_active(state, message)
    if objects.is_system(message):
        raise refusal(50021)
    edited = dict(message)
    edited["edited_timestamp"] = None if message["flags"] & LOADING else objects.now()
    if body.get("flags") is not None:
        permanent = message["flags"] & (EPHEMERAL | HAS_THREAD | COMPONENTS_V2)
        edited["flags"] = body["flags"] & ~EPHEMERAL | permanent
    edited["flags"] &= ~LOADING
    known = {user["id"] for user in message["mentions"]} | set(message["mention_roles"])
    known |= {"everyone", "here"} if message["mention_everyone"] else set()
    mentioned = _fill(state, edited, body, uploads)
    message.update(edited)
    _record(state, message, [target for target in mentioned if target not in known], on_edit=True)
    announce(state, "MESSAGE_UPDATE", message)
    return message


def delete(state: State, message: Json) -> None:
    forget(state, message)
    shelf = _shelf(state, message)
    del shelf[bisect_left(shelf, _position(message), key=_position)]
    if message["flags"] & EPHEMERAL:
        state.changed()
        return
    channel = state.channel(message["channel_id"])
    if objects.is_thread(channel):
        channel["message_count"] -= 1
    gone = {"id": message["id"], "channel_id": channel["id"], "guild_id": GUILD_ID}
    state.emit(Event("MESSAGE_DELETE", gone, channel["id"]))


def forget(state: State, message: Json) -> None:
    del state.messages[message["id"]]
    state.reactions.pop(message["id"], None)
    for attachment in message["attachments"]:
        del state.files[attachment["id"]]


def react(state: State, message: Json, user_id: str, emoji: str, *, add: bool) -> None:
    require_active(state, message)
    by_emoji = state.reactions.setdefault(message["id"], {})
    users = by_emoji.setdefault(emoji, set())
    if (user_id in users) == add:
        return
    users ^= {user_id}
    message["reactions"] = [
        {
            "emoji": {"id": None, "name": name},
            "count": len(who),
            "count_details": {"burst": 0, "normal": len(who)},
            "burst_colors": [],
            "me_burst": False,
            "me": not who.isdisjoint(state.bots),
        }
        for name, who in by_emoji.items()
        if who
    ]
    where = {"message_id": message["id"], "channel_id": message["channel_id"], "guild_id": GUILD_ID}
    what = {"user_id": user_id, "emoji": {"id": None, "name": emoji}, "burst": False, "type": 0}
    name = "MESSAGE_REACTION_ADD" if add else "MESSAGE_REACTION_REMOVE"
    state.emit(Event(name, where | what, message["channel_id"]))


def history(
    state: State, channel_id: str, limit: int, *, after: int | None, before: int | None
) -> list[Json]:
    """The page next to `after` or `before`, or else the latest; always newest first."""
    timeline = state.timelines[channel_id]
    if after is not None:
        start = bisect_right(timeline, after, key=_position)
        return timeline[start : start + limit][::-1]
    end = len(timeline) if before is None else bisect_left(timeline, before, key=_position)
    return timeline[max(0, end - limit) : end][::-1]


def seen_by(state: State, message: Json, bot_id: str, *, content_intent: bool) -> Json:
    """The message as one bot gets it now."""
    seen = dict(message)
    if message.get("referenced_message"):
        quoted = _quote(state.messages.get(message["referenced_message"]["id"]))
        seen["referenced_message"] = quoted and seen_by(
            state, quoted, bot_id, content_intent=content_intent
        )
    if reactions := message.get("reactions"):
        users = state.reactions[message["id"]]
        seen["reactions"] = [r | {"me": bot_id in users[r["emoji"]["name"]]} for r in reactions]
    involved = (user["id"] for user in (message["author"], *message["mentions"]))
    if not content_intent and bot_id not in involved:
        seen |= {"content": "", "embeds": [], "components": [], "attachments": []}
    return seen


def announce(state: State, name: str, message: Json) -> None:
    if message["flags"] & EPHEMERAL:
        state.changed()
        return
    channel = state.channel(message["channel_id"])
    data = message | {"guild_id": GUILD_ID, "channel_type": channel["type"]}
    if member := state.members.get(message["author"]["id"]):
        data["member"] = {key: value for key, value in member.items() if key != "user"}
    state.emit(Event(name, data, channel["id"]))


def require_active(state: State, message: Json) -> None:
    archived = objects.is_archived(state.channel(message["channel_id"]))
    if archived and not message["flags"] & EPHEMERAL:
        raise refusal(50083)


def stored_components(components: list[Json] | None) -> list[Json]:
    """A copy with the ids and defaults that Discord fills in."""
    stored = copy.deepcopy(components or [])
    taken = {node.get("id") for node in objects.walk(stored)}
    free = (number for number in itertools.count(1) if number not in taken)
    for node in objects.walk(stored):
        given = {key: value for key, value in node.items() if value is not None}
        node.clear()
        node |= _COMPONENT_DEFAULTS.get(given["type"], {}) | given
        node["id"] = node.get("id") or next(free)
    return stored


def _fill(state: State, message: Json, body: Json, uploads: Sequence[Upload]) -> list[str]:
    """Apply a request's body to the message, check the result, and return whom it mentions."""
    if "content" in body:
        message["content"] = limits.text("content", body["content"], 2000).strip()
    if "embeds" in body:
        message["embeds"] = [{"type": "rich"} | embed for embed in body["embeds"] or []]
    if "components" in body:
        message["components"] = stored_components(body["components"])
    kept = message["attachments"]
    if "attachments" in body:
        listed = {str(entry["id"]) for entry in body["attachments"] or []}
        kept = [old for old in kept if old["id"] in listed]
    limits.check_message(message | {"attachments": [*kept, *uploads]})
    if any(len(upload.data) > limits.MAX_FILE_BYTES for upload in uploads):
        raise refusal(40005)
    shown = objects.text_of(message).casefold()
    if any(word.casefold() in shown for word in state.rules.blocked_words):
        raise refusal(200000)
    mentioned = mentions.resolve(state, message, body.get("allowed_mentions"))
    # Files last, so that a refusal leaves the store as it was.
    for old in message["attachments"]:
        if old not in kept:
            del state.files[old["id"]]
    message["attachments"] = kept + [attachments.store(state, upload) for upload in uploads]
    return mentioned


def _reply_fields(state: State, channel_id: str, reference: Json | None) -> Json:
    if not reference:
        return {}
    target = state.messages.get(str(reference.get("message_id")))
    if target and target["channel_id"] == channel_id and not target["flags"] & EPHEMERAL:
        return {"type": MessageType.REPLY, **pointing_at(target)}
    if reference.get("fail_if_not_exists") is False:
        return {}
    raise invalid_form("message_reference", "MESSAGE_REFERENCE_UNKNOWN_MESSAGE", "Unknown message")


def pointing_at(target: Json) -> Json:
    where = {"channel_id": target["channel_id"], "guild_id": GUILD_ID, "message_id": target["id"]}
    return {"message_reference": {"type": 0, **where}, "referenced_message": _quote(target)}


def _quote(message: Json | None) -> Json | None:
    return message and {key: value for key, value in message.items() if key != "referenced_message"}


def _record(state: State, message: Json, mentioned: Sequence[str], *, on_edit: bool) -> None:
    from_bot = message["author"].get("bot") and not objects.is_system(message)
    if from_bot and not message["flags"] & EPHEMERAL:
        where = message["channel_id"], message["id"]
        state.revisions[where[0]].append(Revision(time.time(), *where, objects.text_of(message)))
        state.pings += [Ping(*where, target, on_edit) for target in mentioned]


def _shelf(state: State, message: Json) -> list[Json]:
    shelves = state.ephemeral if message["flags"] & EPHEMERAL else state.timelines
    return shelves[message["channel_id"]]


def _position(message: Json) -> int:
    return int(message["id"])
