"""Workspaces as a worker makes them, with no Redis and no agent."""

import asyncio

from threadfleet_core.records import Prompt, Session, new_id
from threadfleet_core.settings.fleet import Settings
from threadfleet_workers.backends.registry import Registry
from threadfleet_workers.cells import Cell
from threadfleet_workers.context import Context
from threadfleet_workers.processes import Mark
from threadfleet_workers.workspaces import Workspace


class Thread:
    def __init__(self, context, session):
        self.id, self.told = session.id, []
        self.cell = Cell(context, session, Mark(context.name, session.id, 1))
        self.workspace = Workspace(context, session, self.cell, self.told.append)

    async def prepare(self):
        self.cell.prepare()
        await self.workspace.prepare()
        return self

    async def sh(self, script):
        """As the agent would run it."""
        process = await asyncio.create_subprocess_exec(
            *self.cell.command(("/bin/sh", "-ec", script)),
            env=self.cell.environment(),
            cwd=self.cell.work,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT,
        )
        output = (await process.communicate())[0].decode()
        assert process.returncode == 0, output
        return output.strip()

    async def do(self, chore, text="", speaker="Asker"):
        """Returns what was told. `prompt` is then what the agent would get."""
        self.told.clear()
        asked = Prompt(chore=chore, text=text, speaker=speaker, speaker_id="1" * 18)
        self.prompt = await self.workspace.do(asked)
        [told] = self.told
        return told

    @property
    def notices(self):
        return "\n".join(notice.text for notice in self.told)


class Site:
    def __init__(self, home, project, env=None):
        self.home, self.project, self.env = home, project, env or {}

    def thread(self, session=None, home=None, **fields):
        table = {"home": home or self.home, "projects": {"shop": self.project}}
        context = Context(new_id("w"), Settings.model_validate(table), None, Registry(), self.env)
        fixed = {"agent": "puppet", "title": "Puppet", "backend": "direct", "owner": "1"}
        fixed |= {"account": "main", "origin": "", "state": "idle", "created_at": 0, "active_at": 0}
        fields = {"id": session or new_id("s"), "project": "shop", "topic": "Fix the cart"} | fields
        return Thread(context, Session(**fixed, **fields))

    async def open(self, session=None, **fields):
        return await self.thread(session, **fields).prepare()
