"""Ways for Discord to misbehave, on demand or by seeded chance."""

import asyncio
import contextlib
import math
import random
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal, get_args

# "Before" and "after" say whether the request has taken effect when the fault strikes.
RestFault = Literal[
    "drop_before",  # cut the connection
    "drop_after",
    "error_before",  # answer with `status`
    "error_after",
    "hang_before",  # stall for `seconds` or until `clear()`, then carry on
    "hang_after",
    "rate_limit",  # answer 429 with a wait of `seconds`
    "global_rate_limit",
]
EventFault = Literal["drop_event", "double_event"]
REST_FAULTS, EVENT_FAULTS = get_args(RestFault), get_args(EventFault)


@dataclass(slots=True)
class Fault:
    kind: RestFault | EventFault
    targets: Collection[str]
    times: float
    probability: float
    skip: int
    text: str
    channel_id: str | None
    status: int
    seconds: float | None
    hits: int = 0


class Faults:
    __slots__ = (
        "_active",
        "_cleared",
        "_random",
        "_targets",
        "latency_s",
        "outage",
        "refuse_gateway",
    )

    def __init__(self, seed: int, routes: Collection[str], events: Collection[str]) -> None:
        self.latency_s = 0.0  # added to every REST call
        self.outage = False  # every connection is cut at once
        self.refuse_gateway = False
        self._targets = dict.fromkeys(REST_FAULTS, routes) | dict.fromkeys(EVENT_FAULTS, events)
        self._random = random.Random(seed)
        self._active: list[Fault] = []
        self._cleared = asyncio.Event()

    def inject(
        self,
        kind: RestFault | EventFault,
        *targets: str,
        times: float | None = None,
        probability: float | None = None,
        skip: int = 0,
        text: str = "",
        channel_id: str | None = None,
        status: int = 502,
        seconds: float | None = None,
    ) -> Fault:
        """Strike the routes or events named by `targets`, or any if none is named.

        It strikes once, or `times` times, after letting `skip` matches pass. With a `probability`
        it goes on until `clear()`. `text` and `channel_id` narrow it to some messages.
        """
        if kind not in self._targets:
            raise ValueError(f"no fault {kind!r}; choose from {list(self._targets)}")
        known = self._targets[kind]
        if unknown := [target for target in targets if target not in known]:
            raise ValueError(f"{kind} cannot strike {unknown}; choose from {sorted(known)}")
        if times is None:
            times = 1 if probability is None else math.inf
        chance = 1 if probability is None else probability
        fault = Fault(
            kind, targets or known, times, chance, skip, text, channel_id, status, seconds
        )
        self._active.append(fault)
        return fault

    def clear(self) -> None:
        """Behave again, and let stalled requests go on."""
        self._active.clear()
        self.latency_s, self.outage, self.refuse_gateway = 0, False, False
        self._cleared.set()
        self._cleared = asyncio.Event()

    def draw(self, target: str, channel_id: str | None, text: str) -> Fault | None:
        """The fault that strikes this request or event, if one does."""
        for fault in self._active:
            in_scope = target in fault.targets and fault.channel_id in (None, channel_id)
            if not in_scope or fault.text not in text:
                continue
            if fault.skip:
                fault.skip -= 1
            elif fault.hits < fault.times and self._random.random() < fault.probability:
                fault.hits += 1
                if fault.hits >= fault.times:
                    self._active.remove(fault)
                return fault
        return None

    async def stall(self, fault: Fault) -> None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(fault.seconds):
                await self._cleared.wait()
