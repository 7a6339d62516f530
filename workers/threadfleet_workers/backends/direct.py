"""The backend that speaks ACP itself, with the official SDK. It needs no Node, and can steer."""

import asyncio
import os
import signal
from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import version
from typing import Any

import orjson

from threadfleet_core import lean
from threadfleet_core.errors import AgentFailure, Cause
from threadfleet_core.logs import log
from threadfleet_core.records import Prompt
from threadfleet_core.tasks import Tasks
from threadfleet_workers.backends import acp_questions
from threadfleet_workers.backends.acp_agent import (
    AcpAgent,
    AcpError,
    content_blocks,
)
from threadfleet_workers.backends.acp_json import Json, mapping, member
from threadfleet_workers.backends.frames import read_frames
from threadfleet_workers.backends.interface import Agent, Backend, Health, Launch, Listener

# The SDK's schema costs a second and 30 MB, and we read the frames ourselves.
with lean.bare("acp"):
    from acp.connection import Connection
    from acp.exceptions import RequestError
    from acp.meta import PROTOCOL_VERSION

LONGEST_LINE = 64 << 20
STDERR_KEPT = 2000
# An agent's last words may still be in the pipe when it exits, or a child may hold the pipe open.
EXIT_LAG = 0.5


class _Pipes:
    """The SDK's transport. It keeps notifications from the SDK, which would run each as a task."""

    def __init__(
        self, process: asyncio.subprocess.Process, notify: Callable[[str, Any], None]
    ) -> None:
        assert process.stdin
        assert process.stdout
        self._input, self._notify = process.stdin, notify
        self._frames = read_frames(process.stdout)

    async def send(self, message: Json) -> None:
        if self._input.is_closing():
            raise ConnectionError("the agent's input is closed")
        self._input.write(orjson.dumps(message) + b"\n")

    async def receive(self) -> Json | None:
        async for message in self._frames:
            method = message.get("method")
            if "id" in message or method == "$/cancel_request":
                return message
            self._notify(str(method), message.get("params"))
        return None

    async def close(self) -> None:
        self._input.close()


class DirectAgent(AcpAgent):
    def __init__(
        self, launch: Launch, listener: Listener, process: asyncio.subprocess.Process
    ) -> None:
        super().__init__(launch, listener)
        self._process = process
        self._connection = Connection(self._on_request, _Pipes(process, self.on_notification))
        self._can_steer = False
        self._stderr = b""
        self._watchers = Tasks()
        for watcher in (self._keep_stderr(), self._watch_output(), self._watch_process()):
            self._watchers.start(watcher)

    async def connect(self) -> Json:
        client = {"name": "threadfleet", "version": version("threadfleet")}
        hello = {
            "protocolVersion": PROTOCOL_VERSION,
            "clientCapabilities": {"elicitation": {"form": {}}},
            "clientInfo": client,
        }
        agent = await self._call("initialize", hello)
        can = self.capabilities = mapping(agent.get("agentCapabilities"))
        self._can_steer = bool(member(agent, "_meta", "steering", "supported"))
        servers = [
            it
            for it in self.launch.mcp_servers
            if "type" not in it or member(can, "mcpCapabilities", it["type"])
        ]
        params = {"cwd": str(self.launch.cwd), "mcpServers": servers, "_meta": self.launch.meta}
        if not self.launch.resume:
            return await self._call("session/new", params)
        params["sessionId"] = self.launch.resume
        if member(can, "sessionCapabilities", "resume") is not None:
            return await self._call("session/resume", params)
        if can.get("loadSession"):
            return await self._call("session/load", params)
        raise AgentFailure(Cause.RESUME_FAILED, "the agent can neither resume nor load a session")

    async def request(self, method: str, params: Json) -> Json:
        return await self._call(method, {"sessionId": self.agent_session, **params})

    async def send_cancel(self) -> None:
        with suppress(ConnectionError):
            params = {"sessionId": self.agent_session}
            await self._connection.send_notification("session/cancel", params)

    async def steer(self, run: str, prompt: Prompt) -> bool:
        if not self._can_steer or run != self.running:
            return False
        # If the turn has just ended, the agent must not start another by itself.
        meta = {"steering": {"idleBehavior": "promptRequired"}}
        try:
            reply = await self.request(
                "_session/steering", {"prompt": content_blocks(prompt), "_meta": meta}
            )
        except AcpError:
            return False
        return reply.get("outcome") == "injected"

    async def close(self) -> None:
        try:
            await self._connection.close()
            await self._process.wait()
        finally:
            self._kill_group()
            await self._watchers.finish()

    async def _call(self, method: str, params: Json) -> Json:
        try:
            return dict(mapping(await self._connection.send_request(method, params)))
        except RequestError as error:
            raise AcpError(error.code, f"{error} {error.data or ''}") from error
        except ConnectionError as error:
            said = self._stderr.decode(errors="replace")
            raise AgentFailure(Cause.AGENT_DIED, f"{error}. It last wrote: {said}") from error

    async def _on_request(self, method: str, params: Any, is_notification: bool) -> Json:
        if method == "elicitation/create":
            return acp_questions.response(await self.on_question(mapping(params)))
        if method != "session/request_permission":
            raise RequestError.method_not_found(method)
        option = await self.on_permission(dict(mapping(params)))
        chosen = (
            {"outcome": "selected", "optionId": option.id} if option else {"outcome": "cancelled"}
        )
        return {"outcome": chosen}

    async def _keep_stderr(self) -> None:
        assert self._process.stderr
        while chunk := await self._process.stderr.read(1 << 16):
            self._stderr = (self._stderr + chunk)[-STDERR_KEPT:]

    async def _watch_output(self) -> None:
        with suppress(ValueError):  # a line over the limit
            await self._connection.main_loop()
        self.on_exit()

    async def _watch_process(self) -> None:
        status = await self._process.wait()
        log.info("agent_exited", session=self.launch.key, how=status)
        await asyncio.sleep(EXIT_LAG)
        await self._connection.close()

    def _kill_group(self) -> None:
        if self._process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)


class DirectBackend(Backend):
    async def ensure_session(self, launch: Launch, listener: Listener) -> Agent:
        pipe = asyncio.subprocess.PIPE
        try:
            process = await asyncio.create_subprocess_exec(
                *launch.command,
                cwd=launch.cwd,
                env=launch.env,
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                limit=LONGEST_LINE,
                start_new_session=True,  # Ctrl-C is for the worker, which then hands over
            )
        except OSError as error:
            raise AgentFailure(Cause.START_FAILED, str(error)) from error
        agent = DirectAgent(launch, listener, process)
        await agent.open()
        return agent

    async def health(self) -> Health:
        return Health(True, f"agent-client-protocol {version('agent-client-protocol')}")
