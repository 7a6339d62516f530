"""What people are told when a script turns their request down."""

from collections.abc import Mapping
from typing import Any

from threadfleet_core.errors import Code, Refusal

_CLOSE_ONE = "Close one with `/acp close`."
_MESSAGES = {
    "max_sessions": (
        f"The fleet has its {{limit}} open sessions (`limits.max_sessions`). {_CLOSE_ONE}"
    ),
    "sessions_per_account": (
        f"This bot has its {{limit}} open sessions (`limits.sessions_per_account`). {_CLOSE_ONE}"
    ),
    "sessions_per_user": (
        f"You have your {{limit}} open sessions (`limits.sessions_per_user`). {_CLOSE_ONE}"
    ),
    "max_children": "This session has its {limit} open children (`spawn.max_children`).",
    "queued_prompts": (
        "{limit} prompts are already waiting (`limits.queued_prompts`), so this one was not "
        "taken. Send it again once some have run."
    ),
    "daily_cap": (
        "You have reached today's limit of {limit} (`limits.daily_{measure}`), so this was not "
        "run. It starts again <t:{midnight}:R>."
    ),
    "barred": "You lack a role that this project needs (`projects.{project}.roles`).",
    "not_waiting": "That prompt is not waiting any more.",
    "paused": (
        f"An operator has paused dispatch, so this was not run (`{Code.DISPATCH_DISABLED}`). "
        "Send it again later."
    ),
    "stale_binding": (
        f"The session bound here no longer exists, so nothing was run (`{Code.STALE_BINDING}`). "
        "`/unfocus` clears the binding, and `/acp spawn` starts a new session."
    ),
    "stale_binding_removed": (
        f"The session bound here no longer exists, so nothing was run (`{Code.STALE_BINDING}`). "
        "The binding was removed; `/acp spawn` starts a new session."
    ),
    "label_taken": "An open session already has that label. Choose another.",
    "conversation_taken": (
        "This conversation is already bound to `{session}`. Use `/unfocus` or `/acp close` first."
    ),
    "awaiting_thread": "That session's thread is still being opened. Try again in a moment.",
    "not_bound": "No session is bound here.",
    "no_session": "That session does not exist any more.",
    "closed": "That session is closed. `/acp reopen` with its id opens it again.",
    "not_closed": "That session is open. `/focus` binds it here.",
    "nothing_running": "Nothing is running or waiting in that session.",
    "turn_over": "That turn has already ended.",
    "moved_on": "The conversation has moved on since then. Send a message instead.",
    "no_approval": "That request is no longer open.",
}


def refusal(reply: Mapping[str, Any]) -> Refusal:
    """A script names its reason, unless it was handed the whole message to record."""
    return Refusal(reply.get("message") or _MESSAGES[reply["refused"]].format_map(reply))
