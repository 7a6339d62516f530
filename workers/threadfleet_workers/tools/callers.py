"""The session that a tool call's token stands for."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from threadfleet_core.events import Payload


class Caller(NamedTuple):
    session: str
    workspace: Path
    cwd: str
    emit: Callable[[Payload], None]
