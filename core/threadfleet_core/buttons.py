"""What a button means. The projector writes these ids and the gateway reads them."""

from typing import Literal, NamedTuple, Self, cast, get_args

Action = Literal[
    "permit", "continue", "fresh", "stop", "diff", "pr", "pick", "form", "submit", "skip", "reopen"
]


class Button(NamedTuple):
    """Also a menu or a form. `subject` is a request, a run, or an event that failed."""

    action: Action
    session: str
    subject: str
    choice: str = ""  # the option's position: ids are the agent's and may be long

    @property
    def custom_id(self) -> str:
        return ":".join(self)

    @classmethod
    def parse(cls, custom_id: str) -> Self | None:
        match custom_id.split(":"):
            case [action, session, subject, choice] if action in get_args(Action):
                return cls(cast(Action, action), session, subject, choice)
        return None
