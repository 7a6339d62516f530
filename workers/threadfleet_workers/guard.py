"""Makes sure that no agent outlives its worker, even one that is killed outright."""

import asyncio
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from threadfleet_workers import processes

# A shell, because it waits in a megabyte. `read` returns when the worker's end of the pipe closes.
_WAIT_THEN_RUN = 'trap "" INT TERM HUP; read _; exec "$@"'


@asynccontextmanager
async def guarding(worker: str) -> AsyncIterator[None]:
    reaper = (sys.executable, "-m", processes.__name__, worker)
    guard = await asyncio.create_subprocess_exec(
        *("/bin/sh", "-c", _WAIT_THEN_RUN, "guard", *reaper),
        stdin=asyncio.subprocess.PIPE,
        start_new_session=True,
    )
    try:
        yield
    finally:
        assert guard.stdin
        guard.stdin.close()
        await guard.wait()
