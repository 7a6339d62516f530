"""Who may do what in a channel."""

from collections.abc import Iterable
from enum import IntFlag

from .errors import refusal
from .objects import GUILD_ID, Json, is_thread
from .state import BOT_ROLE_ID, OWNER_ID, Event, State


class Permission(IntFlag):
    ADMINISTRATOR = 1 << 3
    MANAGE_CHANNELS = 1 << 4
    MANAGE_GUILD = 1 << 5
    ADD_REACTIONS = 1 << 6
    VIEW_CHANNEL = 1 << 10
    SEND_MESSAGES = 1 << 11
    MANAGE_MESSAGES = 1 << 13
    EMBED_LINKS = 1 << 14
    ATTACH_FILES = 1 << 15
    READ_MESSAGE_HISTORY = 1 << 16
    MANAGE_WEBHOOKS = 1 << 29
    MANAGE_THREADS = 1 << 34
    CREATE_PUBLIC_THREADS = 1 << 35
    CREATE_PRIVATE_THREADS = 1 << 36
    SEND_MESSAGES_IN_THREADS = 1 << 38


ALL = (1 << 51) - 1
# View, send, send in threads, create public threads, read history, embed, attach and react.
EVERYONE = 309_237_763_136


def named(names: Iterable[str]) -> int:
    return sum({Permission[name.upper()].value for name in names})


def held(state: State, user_id: str, channel: Json) -> int:
    bits = 0
    for role_id in (GUILD_ID, *state.members[user_id]["roles"]):
        bits |= int(state.roles[role_id]["permissions"])
    if user_id == OWNER_ID or bits & Permission.ADMINISTRATOR.value:
        return ALL
    if user_id in state.bots:
        for place in (channel["parent_id"], channel["id"]):
            allow, deny = state.overwrites.get(place, (0, 0))
            bits = bits & ~deny | allow
    return bits


def has(state: State, user_id: str, channel: Json, permission: Permission) -> bool:
    return bool(held(state, user_id, channel) & permission.value)


def require(state: State, user_id: str, channel: Json, permission: Permission) -> None:
    if not has(state, user_id, channel, permission):
        raise refusal(50001 if permission is Permission.VIEW_CHANNEL else 50013)


def require_unlocked(state: State, user_id: str, channel: Json) -> None:
    locked = is_thread(channel) and channel["thread_metadata"]["locked"]
    if locked and not has(state, user_id, channel, Permission.MANAGE_THREADS):
        raise refusal(160005)


def require_voice(state: State, user_id: str, channel: Json) -> None:
    """The user may post here."""
    in_thread = is_thread(channel)
    needed = Permission.SEND_MESSAGES_IN_THREADS if in_thread else Permission.SEND_MESSAGES
    require(state, user_id, channel, needed)
    require_unlocked(state, user_id, channel)


def overwrite(state: State, channel: Json, names: Iterable[str], *, allowed: bool) -> None:
    """Grant or deny permissions to the bots. A channel's threads inherit them."""
    bits = named(names)
    if is_thread(channel) and bits & Permission.SEND_MESSAGES:
        bits |= Permission.SEND_MESSAGES_IN_THREADS.value
    allow, deny = state.overwrites.get(channel["id"], (0, 0))
    allow, deny = (allow | bits, deny & ~bits) if allowed else (allow & ~bits, deny | bits)
    state.overwrites[channel["id"]] = allow, deny
    if not is_thread(channel):
        entry = {"id": BOT_ROLE_ID, "type": 0, "allow": str(allow), "deny": str(deny)}
        channel["permission_overwrites"] = [entry]
        state.emit(Event("CHANNEL_UPDATE", channel))
