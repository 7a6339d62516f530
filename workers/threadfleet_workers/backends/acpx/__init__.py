"""The default backend: agents run under `acpx/runtime`, in one Node process for each worker."""

import asyncio
import itertools
from collections.abc import Callable
from contextlib import suppress

from threadfleet_core import tools
from threadfleet_core.errors import AgentFailure
from threadfleet_core.events import PermissionOption
from threadfleet_core.logs import log
from threadfleet_core.tasks import Tasks
from threadfleet_workers.backends import acp_questions
from threadfleet_workers.backends.acp_agent import AcpAgent
from threadfleet_workers.backends.acp_json import Json
from threadfleet_workers.backends.acpx.host import Host
from threadfleet_workers.backends.interface import Agent, Backend, Health, Launch, Listener


class AcpxAgent(AcpAgent):
    def __init__(self, launch: Launch, listener: Listener, host: Host, name: str) -> None:
        super().__init__(launch, listener)
        self._host, self._name = host, name
        self._answers = Tasks()
        self._waiting: dict[int, asyncio.Future[PermissionOption | None]] = {}
        host.listeners[name] = self._on_message

    async def connect(self) -> Json:
        launch = self.launch
        opened = await self._host.call(
            self._name,
            "open",
            command=launch.command,
            cwd=str(launch.cwd),
            env=launch.env,
            resume=launch.resume,
            mcpServers=launch.mcp_servers,
            meta=launch.meta,
        )
        self.backend_session, self.capabilities = opened["record"], opened.get("can")
        return dict(opened["reply"])

    async def request(self, method: str, params: Json) -> Json:
        return await self._host.call(self._name, "request", method=method, params=params)

    async def send_cancel(self) -> None:
        await self._host.call(self._name, "cancel")

    async def close(self) -> None:
        self._host.listeners.pop(self._name, None)
        await self._answers.finish()
        with suppress(AgentFailure):
            await self._host.call(self._name, "close")

    def _on_message(self, message: Json) -> None:
        if "method" in message:
            self.on_notification(message["method"], message.get("params"))
        elif "exit" in message:
            log.info("agent_exited", session=self.launch.key, how=message["exit"])
            self.on_exit()
        elif "permission" in message:
            ask = message["ask"]
            self._waiting[ask] = self.on_permission(_one_of_each_kind(message["permission"]))
            self._answers.start(self._relay(ask, _decision))
        elif "question" in message:
            self._waiting[message["ask"]] = self.on_question(message["question"])
            self._answers.start(self._relay(message["ask"], acp_questions.response))
        elif answer := self._waiting.get(message.get("withdrawn", 0)):
            answer.cancel()

    async def _relay(self, ask: int, as_reply: Callable[[PermissionOption | None], Json]) -> None:
        try:
            reply = as_reply(await self._waiting[ask])
        finally:
            del self._waiting[ask]
        with suppress(AgentFailure):
            await self._host.call(self._name, "answer", ask=ask, reply=reply)


def _decision(option: PermissionOption | None) -> Json:
    return {"outcome": option.kind if option else "cancel"}


def _one_of_each_kind(params: Json) -> Json:
    """acpx is told a kind and picks the first option of it, so no other may be shown."""
    first: dict[str, Json] = {}
    for option in params["options"]:
        first.setdefault(option["kind"], option)
    return params | {"options": list(first.values())}


class AcpxBackend(Backend):
    def __init__(self) -> None:
        self._host: Host | None = None
        self._starting = asyncio.Lock()
        self._launches = itertools.count(1)

    async def ensure_session(self, launch: Launch, listener: Listener) -> Agent:
        name = f"{launch.key}-{next(self._launches)}"
        agent = AcpxAgent(launch, listener, await self._running_host(), name)
        await agent.open()
        return agent

    async def health(self) -> Health:
        try:
            await (await self._running_host()).call("", "ping")
        except AgentFailure as failure:
            return Health(False, f"{failure}. Run `threadfleet install`.")
        return Health(True, f"acpx {tools.ACPX.version}")

    async def close(self) -> None:
        if self._host:
            await self._host.close()

    async def _running_host(self) -> Host:
        async with self._starting:
            if not (self._host and await self._host.responds()):
                await self.close()  # One that hangs would fail every session from now on.
                self._host = await Host.start()
            return self._host
