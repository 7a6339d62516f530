"""The session that a tool call's token stands for."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from threadfleet_core.events import Payload

if TYPE_CHECKING:  # A cell has the worker's context, which has the endpoint that lists callers.
    from threadfleet_workers.cells import Cell


class Caller(NamedTuple):
    session: str
    cell: "Cell"
    cwd: str
    emit: Callable[[Payload], None]
