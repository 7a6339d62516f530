"""One prompt's turn: what the agent can tell and ask the client, until it is cancelled."""

import os
import re
import threading
from queue import SimpleQueue

from .peer import Json, Peer
from .session import Session

WORD_PAUSE_S = 0.02
_PERMISSION_OPTIONS = [
    {"optionId": kind, "kind": kind, "name": name}
    for kind, name in [
        ("allow_once", "Allow"),
        ("allow_always", "Always allow"),
        ("reject_once", "Deny"),
    ]
]


class Cancelled(Exception):
    """The client cancelled the turn. Do nothing more."""


def send_update(peer: Peer, session: Session, kind: str, /, **fields: object) -> None:
    update = {"sessionUpdate": kind, **fields}
    peer.notify("session/update", {"sessionId": session.id, "update": update})


class Turn:
    def __init__(self, peer: Peer, session: Session, prompt: str) -> None:
        self.session = session
        self.prompt = prompt
        self.said: list[str] = []
        self._peer = peer
        self._cancelled = threading.Event()
        self._answers: SimpleQueue[Json] = SimpleQueue()

    def cancel(self) -> None:
        self._cancelled.set()
        self._answers.put({})

    def pause(self, seconds: float = 0) -> None:
        if self._cancelled.wait(seconds):
            raise Cancelled

    def update(self, kind: str, /, **fields: object) -> None:
        send_update(self._peer, self.session, kind, **fields)

    def say(self, *parts: str, gap_s: float = 0) -> None:
        """Stream one message, with a pause of `gap_s` between its parts."""
        message_id = os.urandom(8).hex()
        word_pause_s = WORD_PAUSE_S if self.session.options["model"] == "typist" else 0
        self.said.append("")
        for index, part in enumerate(parts):
            self.pause(gap_s if index else 0)
            for word in re.findall(r"\S+\s*|\s+", part):
                self.said[-1] += word
                content = {"type": "text", "text": word}
                self.update("agent_message_chunk", content=content, messageId=message_id)
                self.pause(word_pause_s)

    def is_allowed(self, tool_call: Json) -> bool:
        params = {
            "sessionId": self.session.id,
            "toolCall": tool_call,
            "options": _PERMISSION_OPTIONS,
        }
        self._peer.request("session/request_permission", params, self._answers.put)
        outcome = self._answers.get().get("outcome", {})
        self.pause()
        if outcome.get("outcome") == "cancelled":
            raise Cancelled
        if outcome.get("optionId") == "allow_always":
            self.session.may_always_write = True
        return outcome.get("optionId") in ("allow_once", "allow_always")
