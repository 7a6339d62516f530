"""The Node process that runs acpx for all of a worker's sessions."""

import asyncio
import itertools
import json
import os
import signal
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from threadfleet_core import tools
from threadfleet_core.errors import AgentFailure, Cause
from threadfleet_core.logs import log
from threadfleet_workers.backends.acp_agent import AcpError
from threadfleet_workers.backends.acp_json import Json
from threadfleet_workers.backends.frames import read_frames

# Above acpx's own limit of 64 MiB for one message, which fails only the turn that passes it.
LONGEST_LINE = 1 << 28
PING_PATIENCE = 10


class Host:
    def __init__(self, process: asyncio.subprocess.Process) -> None:
        self.listeners: dict[str, Callable[[Json], None]] = {}
        """Who hears each agent's messages."""
        self._process = process
        self._ids = itertools.count()
        self._replies: dict[int, asyncio.Future[Json]] = {}
        self._reader = asyncio.create_task(self._read())

    @classmethod
    async def start(cls) -> Self:
        node, root = await asyncio.to_thread(tools.find_node), tools.acpx_root()
        if not node or not root:
            raise AgentFailure(Cause.BACKEND_MISSING, f"{'acpx' if node else 'Node'} is missing")
        process = await asyncio.create_subprocess_exec(
            node,
            "--max-semi-space-size=1",  # saves 11 MB; a relay keeps little alive
            Path(__file__).with_name("host.mjs"),
            root,
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            env={"PATH": os.defpath, "HOME": str(root)},  # every agent inherits this
            cwd=root,
            limit=LONGEST_LINE,
            start_new_session=True,  # Ctrl-C is for the worker, which then hands over
        )
        log.info("acpx_host_started", pid=process.pid)
        return cls(process)

    @property
    def alive(self) -> bool:
        return not self._reader.done()

    async def call(self, agent: str, op: str, **arguments: Any) -> Json:
        if not self.alive:
            raise AgentFailure(Cause.BACKEND_DOWN, "the acpx host has exited")
        number = next(self._ids)
        # In ASCII, since Node also ends a line at U+2028 and U+2029.
        line = json.dumps({"id": number, "agent": agent, "op": op, **arguments}).encode() + b"\n"
        reply = self._replies[number] = asyncio.Future[Json]()
        assert self._process.stdin
        try:
            if not self._process.stdin.is_closing():  # else the reader is about to fail the call
                self._process.stdin.write(line)
            return await reply
        finally:
            del self._replies[number]

    async def responds(self) -> bool:
        with suppress(AgentFailure, TimeoutError):
            await asyncio.wait_for(self.call("", "ping"), PING_PATIENCE)
            return True
        return False

    async def close(self) -> None:
        self._reader.cancel()
        await asyncio.wait([self._reader])
        await self._process.wait()

    async def _read(self) -> None:
        assert self._process.stdout
        try:
            async for message in read_frames(self._process.stdout):
                try:
                    self._dispatch(message)
                except Exception:  # one agent's odd message must not end the others
                    log.exception("acpx_message_dropped")
            log.error("acpx_host_exited", pid=self._process.pid)
        finally:
            with suppress(OSError):  # The agents are in its process group.
                os.killpg(self._process.pid, signal.SIGKILL)
            for reply in self._replies.values():
                if not reply.done():
                    reply.set_exception(AgentFailure(Cause.BACKEND_DOWN, "the acpx host exited"))
            for listener in list(self.listeners.values()):
                listener({"exit": "its host exited"})

    def _dispatch(self, message: Json) -> None:
        if "id" not in message:
            if listener := self.listeners.get(message["agent"]):
                listener(message)
        elif (reply := self._replies.get(message["id"])) and not reply.done():
            if error := message.get("error"):
                reply.set_exception(_as_exception(error))
            else:
                reply.set_result(message["result"])


def _as_exception(error: Json) -> Exception:
    """Without an answer from the agent, it was acpx that gave up on it."""
    if acp := error.get("acp"):
        return AcpError(acp.get("code"), f"{acp.get('message')} {acp.get('data', '')}")
    cannot_resume = "cannot resume" in error["message"]
    return AgentFailure(
        Cause.RESUME_FAILED if cannot_resume else Cause.AGENT_DIED, error["message"]
    )
