"""What all of one worker's actors share."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass, field

from threadfleet_core.settings.fleet import Settings
from threadfleet_core.store import Store
from threadfleet_workers.backends.registry import Registry
from threadfleet_workers.tools.endpoint import Endpoint


@dataclass(frozen=True)
class Context:
    name: str  # the process's. Its id in the fleet changes if it ever misses its deadline.
    settings: Settings
    store: Store
    backends: Registry
    environment: Mapping[str, str]
    tools: Endpoint = field(default_factory=Endpoint)
    stopping: asyncio.Event = field(default_factory=asyncio.Event)
