"""What a projector knows of one session's delivery. It is saved before and after each request."""

import hashlib
from typing import Literal

from pydantic import BaseModel, Field

from threadfleet_core.events import Repair, ThreadRequested
from threadfleet_projector.rendering import Body, Post, RenderState
from threadfleet_projector.rendering.posts import Outbox, add_post

VoiceName = Literal["bot", "webhook", "forum"]
MOST_CONTESTED = 20
ASIDE = "!"  # ends the key of a remark about delivery itself


def digest(body: Body) -> str:
    return hashlib.sha1(body.model_dump_json().encode()).hexdigest()[:12]


class Intent(BaseModel):
    """A create that may have reached Discord. Its text is pinned until we know."""

    post: Post
    voice: VoiceName
    since: float


class Sent(BaseModel):
    """A message that exists, and may still be edited."""

    id: str
    voice: VoiceName
    digest: str


class Contested(BaseModel):
    """A message with a write that was lost track of, and could yet land on top of newer ones."""

    last: Post | None = None
    rewrite_at: float | None = None
    taken_over: bool = False  # its writer may be frozen, and ask for a repair at any time


class Stray(BaseModel):
    """A duplicate to delete."""

    to: str
    voice: VoiceName


class Stall(BaseModel):
    """A conversation that cannot be written to just now."""

    until: float = 0
    since: float = 0  # its first failure in a row
    failures: int = 0
    denied: bool = False  # rather than out of reach
    dropped: int = 0  # messages given up on, which it has not been told about


class Hourglass(BaseModel):
    """The reaction on a person's message that shows that it is queued."""

    to: str
    message: str
    at: float
    is_wanted: bool = True
    may_show: bool = False
    is_shown: bool = False


class Opening(BaseModel):
    channel: str
    request: ThreadRequested


class Ledger(BaseModel):
    render: RenderState = Field(default_factory=RenderState)
    outbox: Outbox = {}
    sent: dict[str, Sent] = {}
    intent: Intent | None = None
    in_flight: str = ""  # the key being written. Found set, its writer never came back.
    contested: dict[str, Contested] = {}
    strays: dict[str, Stray] = {}  # by message id
    remade: dict[str, int] = {}  # how often a key's message has been deleted under us
    refused: list[str] = []  # keys whose content Discord has turned down
    stalls: dict[str, Stall] = {}
    hourglasses: dict[str, Hourglass] = {}  # by run
    opening: Opening | None = None
    thread: str = ""  # the thread that the spawn asked for, once it exists
    quiet_until: float = 0
    typing_at: float = 0

    def add(self, post: Post) -> None:
        add_post(self.outbox, post)

    def close(self, post: Post) -> None:
        """Nothing more is to be done about this post."""
        self.outbox.pop(post.key, None)
        contested = self.contested.get(post.key)
        if contested and (contested.rewrite_at or contested.taken_over):
            # This may be kept for good, and an edit sends no files.
            body = post.body.model_copy(update={"files": ()})
            contested.last = post.model_copy(update={"body": body})
            return
        self.contested.pop(post.key, None)
        if post.final:
            self._forget(post.key)

    def is_rewrite(self, post: Post) -> bool:
        return post.key in self.contested and self.contested[post.key].last == post

    def contest(self, key: str, rewrite_at: float | None, *, taken_over: bool) -> None:
        contested = self.contested.setdefault(key, Contested())
        contested.rewrite_at = rewrite_at
        contested.taken_over |= taken_over
        if len(self.contested) > MOST_CONTESTED:
            oldest = next(iter(self.contested))
            if (
                (last := self.contested.pop(oldest).last)
                and last.final
                and oldest not in self.outbox
            ):
                self._forget(oldest)

    def rewrite(self, key: str) -> None:
        sent, last = self.sent.get(key), self.contested[key].last
        if sent and last:
            sent.digest = ""
            self.outbox.setdefault(key, last)

    def repair(self, repair: Repair, to: str) -> None:
        if repair.key not in self.contested or repair.key not in self.sent:
            return  # Its write was recorded after all, or is the one that we are still looking for.
        if repair.message_id == self.sent[repair.key].id:
            self.rewrite(repair.key)
        elif all(repair.message_id != sent.id for sent in self.sent.values()):
            self.strays[repair.message_id] = Stray(to=to, voice=self.sent[repair.key].voice)

    def abandon(self, to: str) -> int:
        """Drop all that waits for a conversation. Returns how many messages are lost for good."""
        waiting = [post for post in self.outbox.values() if post.to == to]
        for post in waiting:
            self.close(post)
        self.strays = {message: it for message, it in self.strays.items() if it.to != to}
        if self.intent and self.intent.post.to == to:
            self.intent = None
        return sum(post.final and not post.key.endswith(ASIDE) for post in waiting)

    def _forget(self, key: str) -> None:
        self.sent.pop(key, None)
        self.remade.pop(key, None)
        self.refused = [each for each in self.refused if each != key]
