"""Which processes are alive, beside the workers, whose heartbeat says so."""

import asyncio
import os
import socket
from contextlib import suppress
from typing import Literal, NoReturn

from redis.exceptions import ResponseError

from threadfleet_core.events import Value
from threadfleet_core.store.link import StoreRefused
from threadfleet_core.store.scripts import Scripts

Role = Literal["gateway", "projector", "drained"]
BEATS_PER_LEASE = 3
LEAVE_TIME = 0.2


class ProcessInfo(Value):
    role: Role
    host: str
    pid: int
    account: str = ""  # a gateway is listed for each one that it has logged in


async def stay_present(scripts: Scripts, lease: float, role: Role, account: str = "") -> NoReturn:
    info = ProcessInfo(role=role, host=socket.gethostname(), pid=os.getpid(), account=account)
    process = info.model_dump_json(exclude_defaults=True)
    try:
        while True:
            with suppress(StoreRefused, ResponseError):  # Being unlisted is no reason to stop.
                await scripts.run("be_present", process=process)
            await asyncio.sleep(lease / BEATS_PER_LEASE)
    finally:
        with suppress(TimeoutError, StoreRefused, ResponseError):
            async with asyncio.timeout(LEAVE_TIME):
                await scripts.run("be_present", process=process, leaving=True)
