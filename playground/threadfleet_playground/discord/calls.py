"""The record of what bots asked for."""

import time
from dataclasses import dataclass, field
from typing import Any

import orjson


@dataclass(slots=True)
class Call:
    """One REST request, or (method "WS") one frame sent to the gateway."""

    method: str
    path: str  # without the API prefix
    route: str  # the name of a function in `routes/`, or of an opcode
    query: dict[str, str] = field(default_factory=dict)
    body: Any = None
    t: float = field(default_factory=time.time)
    bot_id: str | None = None
    channel_id: str | None = None
    status: int = 0  # 0 until it is answered, and for good if it never is
    raw_response: bytes = b""
    fault: str | None = None

    @property
    def response(self) -> Any:
        return orjson.loads(self.raw_response) if self.raw_response else None

    def __str__(self) -> str:
        outcome = [str(self.status or ""), f"({self.fault})" if self.fault else ""]
        if self.status >= 400:
            outcome.append(self.raw_response.decode())
        return " ".join(filter(None, [self.method, self.route, self.channel_id, *outcome]))
