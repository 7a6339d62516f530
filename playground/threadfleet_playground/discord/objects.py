"""The JSON shapes of Discord's objects, and the numbers that appear in them."""

from collections.abc import Iterator
from datetime import UTC, datetime
from enum import IntEnum
from typing import Any

Json = dict[str, Any]

GUILD_ID = "100000000000000003"

# Message flags.
HAS_THREAD = 1 << 5
EPHEMERAL = 1 << 6
LOADING = 1 << 7
COMPONENTS_V2 = 1 << 15


class ChannelType(IntEnum):
    TEXT = 0
    PUBLIC_THREAD = 11
    PRIVATE_THREAD = 12
    FORUM = 15


class MessageType(IntEnum):
    DEFAULT = 0
    RENAMED = 4
    THREAD_CREATED = 18
    REPLY = 19
    COMMAND_REPLY = 20
    THREAD_STARTER = 21


class ComponentType(IntEnum):
    ROW = 1
    BUTTON = 2
    SELECT = 3
    TEXT_INPUT = 4
    TEXT = 10
    SEPARATOR = 14
    CONTAINER = 17
    LABEL = 18


def now() -> str:
    return datetime.now(UTC).isoformat()


def nulls(names: str) -> Json:
    return dict.fromkeys(names.split())


def zeros(names: str) -> Json:
    return dict.fromkeys(names.split(), 0)


def is_thread(channel: Json) -> bool:
    return "thread_metadata" in channel


def is_archived(channel: Json) -> bool:
    return is_thread(channel) and channel["thread_metadata"]["archived"]


def is_system(message: Json) -> bool:
    spoken = (MessageType.DEFAULT, MessageType.REPLY, MessageType.COMMAND_REPLY)
    return message["type"] not in spoken


def walk(components: list[Json] | None) -> Iterator[Json]:
    """Every component of a tree, each before its children."""
    for node in components or []:
        yield node
        yield from walk(node.get("components"))
        yield from walk([node[key] for key in ("accessory", "component") if node.get(key)])


def embed_texts(embeds: list[Json] | None) -> Iterator[str]:
    for embed in embeds or []:
        parts = [embed.get("author", {}).get("name"), embed.get("title"), embed.get("description")]
        parts += [field[key] for field in embed.get("fields") or [] for key in ("name", "value")]
        yield from filter(None, [*parts, embed.get("footer", {}).get("text")])


def text_of(message: Json) -> str:
    """Everything a reader sees: content, embed text and text-display components."""
    parts = [message.get("content"), *embed_texts(message.get("embeds"))]
    parts += [node.get("content") for node in walk(message.get("components"))]
    return "\n".join(str(part) for part in parts if part)


def user(user_id: str, name: str, *, bot: bool = False) -> Json:
    return {
        "id": user_id,
        "username": name,
        "discriminator": "0",
        **nulls("global_name avatar primary_guild"),
        **zeros("flags public_flags"),
        **({"bot": True} if bot else {}),
    }


def member(person: Json, roles: list[str]) -> Json:
    return {
        "user": person,
        "roles": roles,
        "joined_at": now(),
        "flags": 0,
        **dict.fromkeys(("deaf", "mute", "pending"), False),
        **nulls("avatar banner communication_disabled_until nick premium_since"),
    }


def role(role_id: str, name: str, permissions: int, position: int) -> Json:
    return {
        "id": role_id,
        "name": name,
        "permissions": str(permissions),
        "position": position,
        "colors": {"primary_color": 0, **nulls("secondary_color tertiary_color")},
        "hoist": False,
        "managed": False,
        "mentionable": True,
        **zeros("color flags"),
        **nulls("icon unicode_emoji"),
    }


def _place(channel_id: str, name: str, kind: int, parent_id: str | None) -> Json:
    return {
        "id": channel_id,
        "type": kind,
        "guild_id": GUILD_ID,
        "name": name,
        "parent_id": parent_id,
        "last_message_id": None,
        **zeros("flags rate_limit_per_user"),
    }


def channel(channel_id: str, name: str, kind: int) -> Json:
    return _place(channel_id, name, kind, None) | {"position": 0, "permission_overwrites": []}


def thread(thread_id: str, name: str, kind: int, parent_id: str, owner_id: str) -> Json:
    return _place(thread_id, name, kind, parent_id) | {
        "owner_id": owner_id,
        "member_count": 1,
        **zeros("message_count total_message_sent"),
        "thread_metadata": {
            "archived": False,
            "locked": False,
            "auto_archive_duration": 1440,
            "archive_timestamp": now(),
            "create_timestamp": now(),
        },
    }


def message(message_id: str, channel_id: str, author: Json) -> Json:
    return {
        "id": message_id,
        "channel_id": channel_id,
        "author": author,
        "content": "",
        "timestamp": now(),
        "edited_timestamp": None,
        **zeros("type flags"),
        **dict.fromkeys(("tts", "pinned", "mention_everyone"), False),
        **{key: [] for key in ("mentions", "mention_roles", "embeds", "components", "attachments")},
    }


def guild(owner_id: str, roles: list[Json]) -> Json:
    return {
        "id": GUILD_ID,
        "name": "Playground",
        "owner_id": owner_id,
        "roles": roles,
        "region": "deprecated",
        "preferred_locale": "en-US",
        "afk_timeout": 300,
        "max_members": 500_000,
        **{key: [] for key in ("features", "emojis", "stickers")},
        **dict.fromkeys(("widget_enabled", "premium_progress_bar_enabled", "nsfw"), False),
        **nulls(
            "icon description home_header splash discovery_splash banner application_id "
            "afk_channel_id system_channel_id widget_channel_id max_presences vanity_url_code "
            "rules_channel_id safety_alerts_channel_id public_updates_channel_id incidents_data"
        ),
        **zeros(
            "system_channel_flags verification_level default_message_notifications mfa_level "
            "explicit_content_filter max_stage_video_channel_users max_video_channel_users "
            "premium_tier premium_subscription_count nsfw_level"
        ),
    }


def application(bot: Json, owner: Json, flags: int) -> Json:
    return {
        "id": bot["id"],
        "name": bot["username"],
        "description": "",
        "owner": owner,
        "flags": flags,
        "flags_new": str(flags),
        "bot_public": False,
        "bot_require_code_grant": False,
        "verify_key": "0" * 64,
        "redirect_uris": [],
        "eligible_oauth2_scopes": [],
        "approximate_guild_count": 1,
        **nulls("icon type team interactions_endpoint_url role_connections_verification_url"),
        **zeros(
            "approximate_user_install_count approximate_user_authorization_count "
            "explicit_content_filter"
        ),
    }
