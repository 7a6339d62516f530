"""Who a message mentions, once `allowed_mentions` has had its say."""

import re

from . import limits
from .errors import invalid_form
from .objects import Json, walk
from .state import State

EVERYTHING: Json = {"parse": ["users", "roles", "everyone"], "replied_user": True}
USERS_ONLY: Json = {"parse": ["users"]}


def resolve(state: State, message: Json, allowed: Json | None) -> list[str]:
    """Fill in the message's mention fields, and return the targets.

    This takes the worst case: code spans hide nothing, and anyone may mention everyone.
    """
    if allowed is None:
        allowed = USERS_ONLY if "webhook_id" in message else EVERYTHING
    parsed = allowed.get("parse") or []
    shown = (node.get("content", "") for node in walk(message["components"]))
    text = "\n".join([message["content"], *shown])

    def permitted(kind: str, pattern: str, known: dict[str, Json]) -> list[str]:
        listed = [str(target) for target in allowed.get(kind) or []]
        limits.count(f"allowed_mentions.{kind}", listed, 100)
        if listed and kind in parsed:
            reason = f'parse:["{kind}"] and {kind}: [ids...] are mutually exclusive.'
            raise invalid_form("allowed_mentions", "ALLOWED_MENTIONS_PARSE_EXCLUSIVE", reason)
        written = dict.fromkeys(re.findall(pattern, text))
        return [
            found for found in written if found in known and (kind in parsed or found in listed)
        ]

    users = permitted("users", r"<@!?(\d+)>", state.members)
    roles = permitted("roles", r"<@&(\d+)>", state.roles)
    crowds = sorted(set(re.findall("@(everyone|here)", text))) if "everyone" in parsed else []
    if (replied := message.get("referenced_message")) and allowed.get("replied_user"):
        author_id = replied["author"]["id"]
        if author_id in state.members and author_id not in users:
            users.append(author_id)
    message["mentions"] = [state.user(user_id) for user_id in users]
    message["mention_roles"] = roles
    message["mention_everyone"] = bool(crowds)
    return users + roles + crowds
