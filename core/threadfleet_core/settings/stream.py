"""How an agent's output is shown."""

from typing import Literal, Self

from pydantic import Field

from threadfleet_core.settings.places import Verbosity
from threadfleet_core.settings.values import MINUTE, Duration, Group, Limit

SHOWN_BY_DEFAULT = ("agent_message_chunk", "tool_call", "tool_call_update", "plan")


class StreamSettings(Group):
    delivery: Literal["live", "final_only"] = "live"
    """Show text as it is written, or only when the turn ends or needs a person."""
    coalesce: Duration = 1.2
    """The least time between two edits that only add to a message."""
    chunk_size: int = Field(default=2000, ge=200, le=2000)
    """Characters in one message."""
    suppress_repeats: bool = True
    """Leave out a status line that equals the one before it."""
    separator: Literal["paragraph", "newline", "space", "none"] = "paragraph"
    """What joins two pieces of text when something hidden lay between them."""
    max_output: int = Field(default=40_000, ge=200)
    """Characters shown for one turn. The rest arrives as an attached file."""
    max_status: int = Field(default=200, ge=40, le=1000)
    """Characters in a tool or status line."""
    show: dict[str, bool] = {}
    """Visibility by ACP tag. Messages, tool calls and plans are shown unless turned off here."""
    identity: Literal["bot", "webhook"] = "bot"
    """Post the agent's words as the bot, or under its own name with a weaker delivery promise."""
    notify_after: Limit = MINUTE
    """A turn longer than this ends in a new message that notifies the person who asked."""

    def at(self, verbosity: Verbosity) -> Self:
        if verbosity == "normal":
            return self
        if verbosity == "verbose":
            return self.model_copy(update={"show": self.show | {"agent_thought_chunk": True}})
        quiet = dict.fromkeys([*self.show, *SHOWN_BY_DEFAULT], False) | {
            "agent_message_chunk": True
        }
        return self.model_copy(update={"show": quiet, "delivery": "final_only"})

    def shows(self, tag: str) -> bool:
        return self.show.get(tag, tag in SHOWN_BY_DEFAULT)
