"""The life of channels and threads."""

from collections.abc import Sequence

from . import limits, messages, objects, permissions
from .errors import invalid_form, refusal
from .objects import GUILD_ID, HAS_THREAD, ChannelType, Json, MessageType
from .permissions import Permission
from .state import Event, State, Upload

ARCHIVE_MINUTES = (60, 1440, 4320, 10080)


def create(state: State, channel_id: str, name: str, kind: ChannelType) -> Json:
    channel = objects.channel(channel_id, limits.text("name", name, 100, 1), kind)
    state.channels[channel_id] = channel
    state.emit(Event("CHANNEL_CREATE", channel))
    return channel


def top_level(state: State) -> list[Json]:
    return [channel for channel in state.channels.values() if not objects.is_thread(channel)]


def threads(state: State) -> list[Json]:
    return [channel for channel in state.channels.values() if objects.is_thread(channel)]


def active_threads(state: State, bot_id: str) -> list[Json]:
    active = (thread for thread in threads(state) if not objects.is_archived(thread))
    return [t for t in active if permissions.has(state, bot_id, t, Permission.VIEW_CHANNEL)]


def thread_from_message(state: State, starter: Json, owner: Json, body: Json) -> Json:
    parent = state.channel(starter["channel_id"])
    _require_type(parent, ChannelType.TEXT)
    if starter["id"] in state.channels:
        raise refusal(160004)
    thread = _open(state, starter["id"], ChannelType.PUBLIC_THREAD, parent, owner, body)
    starter["flags"] |= HAS_THREAD
    starter["thread"] = thread
    messages.announce(state, "MESSAGE_UPDATE", starter)
    pointer = messages.pointing_at(starter)
    messages.post_notice(state, thread, owner, MessageType.THREAD_STARTER, **pointer)
    return thread


def bare_thread(state: State, parent: Json, owner: Json, body: Json) -> Json:
    _require_type(parent, ChannelType.TEXT)
    kind = body.get("type") or ChannelType.PRIVATE_THREAD
    thread = _open(state, state.new_id(), kind, parent, owner, body)
    if kind == ChannelType.PUBLIC_THREAD:
        notice = {"id": thread["id"], "content": thread["name"], "thread": thread}
        messages.post_notice(
            state, parent, owner, MessageType.THREAD_CREATED, flags=HAS_THREAD, **notice
        )
    return thread


def forum_post(
    state: State, forum: Json, owner: Json, body: Json, uploads: Sequence[Upload] = ()
) -> Json:
    if not body.get("message"):
        raise invalid_form("message", "BASE_TYPE_REQUIRED", "This field is required")
    starter, mentioned = messages.draft(state, forum["id"], owner, body["message"], uploads)
    thread = _open(state, starter["id"], ChannelType.PUBLIC_THREAD, forum, owner, body)
    forum["last_message_id"] = starter["channel_id"] = thread["id"]
    return thread | {"message": messages.publish(state, starter, mentioned)}


def update(state: State, channel: Json, actor: Json, body: Json) -> Json:
    if objects.is_archived(channel) and body.get("archived") is not False:
        raise refusal(50083)
    old_name = channel["name"]
    name = limits.text("name", body.get("name", old_name), 100, 1)
    if not objects.is_thread(channel):
        channel.update({key: body[key] for key in ("name", "topic") if key in body})
        state.emit(Event("CHANNEL_UPDATE", channel))
        return channel
    set_metadata(state, channel, _archive_duration(body) | _switches(body), name=name)
    if name != old_name:
        messages.post_notice(state, channel, actor, MessageType.RENAMED, content=name)
    return channel


def set_metadata(state: State, thread: Json, changes: Json, **fields: str) -> None:
    if "archived" in changes:
        changes = changes | {"archive_timestamp": objects.now()}
    thread["thread_metadata"].update(changes)
    thread.update(fields)
    state.emit(Event("THREAD_UPDATE", thread, thread["id"]))


def delete(state: State, channel: Json) -> Json:
    if objects.is_thread(channel):
        gone = {key: channel[key] for key in ("id", "parent_id", "type")} | {"guild_id": GUILD_ID}
        state.emit(Event("THREAD_DELETE", gone, channel["id"]))
    else:
        # Its threads go with it, and get no event of their own.
        for thread in threads(state):
            if thread["parent_id"] == channel["id"]:
                _forget(state, thread)
        state.webhooks = {
            key: hook for key, hook in state.webhooks.items() if hook["channel_id"] != channel["id"]
        }
        state.emit(Event("CHANNEL_DELETE", channel))
    _forget(state, channel)
    return channel


def _forget(state: State, channel: Json) -> None:
    del state.channels[channel["id"]]
    for shelves in (state.timelines, state.ephemeral):
        for message in shelves.pop(channel["id"], []):
            messages.forget(state, message)
    if starter := state.messages.get(channel["id"]):
        starter["flags"] &= ~HAS_THREAD
        del starter["thread"]


def _open(state: State, thread_id: str, kind: int, parent: Json, owner: Json, body: Json) -> Json:
    name = limits.text("name", body.get("name"), 100, 1)
    thread = objects.thread(thread_id, name, kind, parent["id"], owner["id"])
    thread["thread_metadata"] |= _archive_duration(body)
    state.channels[thread_id] = thread
    state.emit(Event("THREAD_CREATE", thread | {"newly_created": True}, thread_id))
    return thread


def _archive_duration(body: Json) -> Json:
    if (minutes := body.get("auto_archive_duration")) is None:
        return {}
    if minutes not in ARCHIVE_MINUTES:
        reason = f"Value must be one of {ARCHIVE_MINUTES}."
        raise invalid_form("auto_archive_duration", "BASE_TYPE_CHOICES", reason)
    return {"auto_archive_duration": minutes}


def _switches(body: Json) -> Json:
    return {key: body[key] for key in ("archived", "locked") if body.get(key) is not None}


def _require_type(channel: Json, kind: ChannelType) -> None:
    if channel["type"] != kind:
        raise refusal(50024)
