"""A place where people talk: a channel or a thread, as one bot account sees it."""

from typing import NamedTuple, Self

DISCORD = "discord"


class Conversation(NamedTuple):
    platform: str
    account: str
    id: str

    def __str__(self) -> str:
        return ":".join(self)

    @classmethod
    def parse(cls, text: str) -> Self:
        return cls(*text.split(":"))

    def beside(self, other_id: str) -> Self:
        """Another conversation of the same account."""
        return self._replace(id=other_id)
