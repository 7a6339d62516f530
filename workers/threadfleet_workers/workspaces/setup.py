"""A project's set-up command, and the downloads that one run of it saves for the next."""

import asyncio
import hashlib
import os
import re
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile

from threadfleet_core.events import Notice, Payload
from threadfleet_core.logs import log
from threadfleet_core.markdown import ZERO_WIDTH_SPACE, code, shorten
from threadfleet_core.settings.projects import ProjectSettings
from threadfleet_core.settings.values import DAY, format_duration
from threadfleet_workers.cells import Cell
from threadfleet_workers.workspaces.programs import Trouble, run, started

FIRST_REPORT = 15.0
_COLOURS = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_ARCHIVE = """
for path; do shift; if [ -d "$path" ]; then set -- "$@" "./$path"; fi; done
tar -cf - -T /dev/null "$@"
"""


class Downloads:
    """An archive of package managers' caches. Each session unpacks a copy of its own."""

    def __init__(self, folder: Path, name: str, project: ProjectSettings, cell: Cell) -> None:
        # Projects that share a repository may not share their secrets, or what those can fetch.
        self._file = folder / f"downloads-{hashlib.sha256(name.encode()).hexdigest()[:16]}.tar"
        self._paths, self._cell = project.cache, cell

    @property
    def are_fresh(self) -> bool:
        return self._file.exists() and time.time() - self._file.stat().st_mtime < DAY

    async def unpack(self) -> None:
        cell = self._cell
        if self._file.exists():
            with self._file.open("rb") as archive:
                argv = cell.command(("tar", "-xof", "-"))
                await run(argv, cell.environment(), cwd=cell.home, feed=archive)

    async def save(self) -> None:
        cell = self._cell
        with NamedTemporaryFile(dir=cell.folder) as archive:
            argv = cell.command(("/bin/sh", "-ec", _ARCHIVE, "sh", *self._paths))
            await run(argv, cell.environment(), cwd=cell.home, into=archive.file)
            whole = Path(f"{archive.name}.whole")
            whole.hardlink_to(archive.name)
            whole.replace(self._file)


class Setup:
    def __init__(
        self, project: ProjectSettings, cell: Cell, tell: Callable[[Payload], None]
    ) -> None:
        self._project, self._cell, self._tell = project, cell, tell
        self._tail = b""

    async def run(self, downloads: Downloads, *, is_trusted: bool) -> None:
        """A failure is told, not raised: the agent may well be able to put it right."""
        # Refilling starts from nothing, or the archive would only ever grow.
        refills = is_trusted and not downloads.are_fresh
        began = time.monotonic()
        self._say(f"-# ⚙ Setting up: {code(shorten(self._project.setup, 200))}")
        if not refills:
            await _if_possible(downloads.unpack)
        if failure := await self._attempt():
            output = self._last_lines(15).replace("`", "`" + ZERO_WIDTH_SPACE)
            shown = f"\n```\n{output}\n```" if output else ""
            self._say(f"⚠ Set-up {failure}. The agent starts anyway; ask it to look.{shown}")
            return
        if refills:
            await _if_possible(downloads.save)
        self._say(f"-# ⚙ Set up in {format_duration(time.monotonic() - began)}.")

    async def _attempt(self) -> str:
        """Returns how it failed, if it did."""
        cell, loop, limit = self._cell, asyncio.get_running_loop(), self._project.setup_timeout
        reader, writer = os.pipe()
        os.set_blocking(reader, False)
        os.fchmod(writer, 0o666)  # so that another user can open it as /dev/stderr
        loop.add_reader(reader, self._read, reader)
        reporting = asyncio.create_task(self._report())
        streams = {"stdin": asyncio.subprocess.DEVNULL, "stdout": writer, "stderr": writer}
        argv = cell.command(("/bin/sh", "-c", self._project.setup))
        try:
            async with started(argv, env=cell.environment(), cwd=cell.work, **streams) as process:
                status = await asyncio.wait_for(process.wait(), limit)
        except TimeoutError:
            return f"was stopped after {format_duration(limit)}"
        finally:
            reporting.cancel()
            loop.remove_reader(reader)
            self._read(reader)
            os.close(reader)
            os.close(writer)
        return f"failed with exit status {status}" if status else ""

    async def _report(self) -> None:
        """Ever more rarely, since each report is a message."""
        began, pause = time.monotonic(), FIRST_REPORT
        while True:
            await asyncio.sleep(pause)
            latest = f": {code(line)}" if (line := self._last_lines(1)) else "."
            self._say(f"-# ⚙ Setting up for {format_duration(time.monotonic() - began)}{latest}")
            pause *= 2

    def _read(self, pipe: int) -> None:
        with suppress(BlockingIOError):
            self._tail = (self._tail + os.read(pipe, 1 << 20))[-8000:]

    def _last_lines(self, count: int) -> str:
        """Whole lines only: a secret that had been cut in two could not be masked."""
        text = _COLOURS.sub("", self._tail.decode(errors="replace"))
        lines = [line for line in text.splitlines() if line.strip()][-count:]
        lines = [line if len(line) <= 500 else "(a long line)" for line in lines]
        while sum(map(len, lines)) > 1500:
            del lines[0]
        return "\n".join(lines)

    def _say(self, text: str) -> None:
        self._tell(Notice(text=text))


async def _if_possible(step: Callable[[], Awaitable[None]]) -> None:
    try:
        await step()
    except (Trouble, OSError) as error:
        log.warning("download_cache_failed", detail=str(error))
