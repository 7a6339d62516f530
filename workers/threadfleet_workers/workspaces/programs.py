"""Running git and other programs to their end, and saying why one failed."""

import asyncio
import os
import re
import signal
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

from threadfleet_core.errors import ThreadfleetError
from threadfleet_core.markdown import code, shorten

PATIENCE = 30 * 60
TIDYING_TIME = 0.3
MOST_OUTPUT = 64 << 20
DISK_FULL = "The worker's disk is full."


class Trouble(ThreadfleetError):
    """`hint` is safe to show. `detail` may hold anything, and is for the log."""

    def __init__(self, hint: str, detail: str = "") -> None:
        super().__init__(detail or hint)
        self.hint, self.detail = hint, detail


@asynccontextmanager
async def started(argv: Sequence[str], **how: Any) -> AsyncIterator[asyncio.subprocess.Process]:
    """The program and its children last no longer than the block."""
    process = await asyncio.create_subprocess_exec(*argv, start_new_session=True, **how)
    try:
        yield process
    finally:
        try:
            if process.returncode is None:  # git removes its locks on SIGTERM
                _signal(process, signal.SIGTERM)
                with suppress(TimeoutError):
                    await asyncio.wait_for(process.wait(), TIDYING_TIME)
        finally:
            _signal(process, signal.SIGKILL)
        await process.wait()


def _signal(process: asyncio.subprocess.Process, number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, number)


async def run(
    argv: Sequence[str],
    env: Mapping[str, str],
    *,
    cwd: Path | None = None,
    feed: bytes | IO[bytes] = b"",
    into: IO[bytes] | None = None,
) -> bytes:
    """Returns its output, unless that goes `into` a file."""
    # Files, since a child that is left behind would keep a pipe open.
    with TemporaryFile() as given, TemporaryFile() as output, TemporaryFile() as errors:
        if isinstance(feed, bytes):
            given.write(feed)
            feed = given
        feed.seek(0)
        streams = {"stdin": feed, "stdout": into or output, "stderr": errors}
        async with started(argv, env=env, cwd=cwd, **streams) as process:
            try:
                status = await asyncio.wait_for(process.wait(), PATIENCE)
            except TimeoutError:
                raise Trouble("git took too long and was stopped.") from None
        if status:
            errors.seek(max(0, errors.seek(0, os.SEEK_END) - 4000))
            raise _explain(errors.read().decode(errors="replace") or f"exit status {status}")
        output.seek(0)
        return output.read(MOST_OUTPUT)


def _explain(errors: str) -> Trouble:
    if "No space left on device" in errors:
        return Trouble(DISK_FULL, errors)
    complaint = re.search(r"^(?:fatal|error): (.+)", errors, re.MULTILINE)
    said = f": {code(shorten(complaint[1], 200))}" if complaint else "; the worker's log says why"
    return Trouble(f"git failed{said}.", errors)


def configured(config: Sequence[tuple[str, str]]) -> dict[str, str]:
    """Variables that give git these settings, above those of any file, and turn hooks off."""
    config = [("core.hooksPath", os.devnull), ("gc.auto", "0"), *config]
    env = {"GIT_CONFIG_COUNT": str(len(config)), "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}
    for number, (key, value) in enumerate(config):
        env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return env
