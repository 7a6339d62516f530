"""Workers with a disk each, whose agent runs its prompt in a shell and logs it."""

import asyncio
import itertools
import os
import stat
from pathlib import Path

from tests.support.waiting import until
from tests.workers.bench import Bench, Echo, EchoBackend
from threadfleet_core.conversations import Conversation
from threadfleet_core.events import Done, Notice, TextDelta, ToolCall
from threadfleet_core.records import NewSession, new_id
from threadfleet_core.store.requests import Place


def append(log, text):
    log.parent.mkdir(exist_ok=True)
    with log.open("a") as file:
        file.write(text)
    owner = log.parent.parent.stat()  # The session may be another user.
    for path in (log.parent, log):
        os.chown(path, owner.st_uid, owner.st_gid)


class Shell(Echo):
    """A prompt that starts with "$" is a tool's command."""

    async def run_turn(self, run, prompt):
        said, log = prompt.text, Path(self.launch.env["HOME"], "talk/log.jsonl")
        append(log, f"{said}\n")
        if script := said.partition("$ ")[2]:
            self.listener.emit(ToolCall(id=run, title="sh"))
            self.process = await asyncio.create_subprocess_exec(
                *self.launch.command[:-1],
                *("/bin/sh", "-ec", script),
                env=self.launch.env,
                cwd=self.launch.cwd,
                stdout=asyncio.subprocess.PIPE,
                stderr=asyncio.subprocess.STDOUT,
            )
            said = (await self.process.communicate())[0].decode(errors="replace")
            assert self.process.returncode == 0, said
        self.listener.emit(TextDelta(text=said or "ok"))
        return Done()


class ShellBackend(EchoBackend):
    async def ensure_session(self, launch, listener):
        return Shell(launch, listener, self)


class Rig(Bench):
    def __init__(self, folder, redis, repo):
        super().__init__(folder, redis)
        self.echo, self.worker, self._disks = ShellBackend(), None, itertools.count()
        agent = {"command": ["true"], "state": ["talk"], "files": {"talk/key": "not for saving"}}
        self.table |= {"agents": {"puppet": agent}, "projects": {"shop": {"repo": str(repo.path)}}}

    async def move(self, disk=None, **settings):
        """Replace the worker with one on a new disk, or on the one named."""
        if self.worker:
            await self.worker.stop()
        self.worker = await self.start(
            home=self.folder / f"{disk or next(self._disks)}", **settings
        )

    async def begin(self, session=None, **fields):
        session = session or new_id("s")
        here = Conversation("test", "main", session)
        fixed = {"agent": "puppet", "title": "Puppet", "backend": "echo", "owner": "1"}
        record = NewSession(id=session, account="main", origin=str(here), **fixed, **fields)
        await self.store.sessions.spawn(session, record, where=Place(here, "0"), request=None)
        return session

    async def sh(self, session, script):
        said, ending = await self.turn(session, f"$ {script}")
        assert ending == "end_turn", (ending, self.events(session)[-1])
        return said.strip()

    async def saved(self, session):
        key = f"tf:session:{session}:snapshot"
        await until(lambda: not self.redis.client.hexists(key, "uncovered"), 60)

    def snapshots(self, session):
        return self.worker._roster._slots[session].actor._keeper.snapshots

    def work(self, session):
        return self.settings.home / "sessions" / session / "work"

    def notices(self, session):
        return "\n".join(notice.text for _, notice in self.events(session, Notice))

    def stored(self):
        return int(self.redis.client.get("tf:snapshots:bytes") or 0)


def picture(folder):
    """Each path outside .git, with its mode and content."""
    found = {}
    for path in folder.rglob("*"):
        name, mode = path.relative_to(folder), path.lstat().st_mode
        if name.parts[0] != ".git":
            read = {stat.S_IFLNK: os.readlink, stat.S_IFREG: Path.read_bytes}.get(stat.S_IFMT(mode))
            found[str(name)] = mode, read and read(path)
    return found
