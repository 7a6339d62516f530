"""What the bot needs from Discord."""

import discord

from threadfleet_core.errors import Refusal

_TO_WORK = ("view_channel", "read_message_history", "attach_files")
_TO_OPEN_THREAD = ("send_messages", "create_public_threads", "send_messages_in_threads")


def _lacking(permissions: discord.Permissions, names: tuple[str, ...]) -> str:
    missing = [name for name in names if not getattr(permissions, name)]
    return ", ".join(name.replace("_", " ").title() for name in missing)


def missing_permissions(permissions: discord.Permissions) -> str:
    return _lacking(permissions, (*_TO_WORK, *_TO_OPEN_THREAD))


def check_can_open_thread(permissions: discord.Permissions) -> None:
    _check(permissions, ("view_channel", *_TO_OPEN_THREAD))


def check_can_post(permissions: discord.Permissions, *, in_thread: bool) -> None:
    _check(
        permissions, ("view_channel", "send_messages_in_threads" if in_thread else "send_messages")
    )


def _check(permissions: discord.Permissions, names: tuple[str, ...]) -> None:
    if lacking := _lacking(permissions, names):
        raise Refusal(
            f"The bot lacks these permissions here: {lacking}. A server admin can grant them."
        )
