"""The least ACP client that can hold a conversation, to test agents without the fleet."""

import asyncio
import json
import os
import signal
from contextlib import asynccontextmanager, suppress
from itertools import count

from threadfleet_core.tools import agent_path


class AgentError(Exception):
    pass


class Conversation:
    def __init__(self, process, work):
        self.work = work
        self.session = None
        self._process = process
        self._ids = count(1)

    async def open(self, options, session, meta):
        await self._call("initialize", protocolVersion=1, clientCapabilities={})
        place = {"cwd": str(self.work), "mcpServers": [], "_meta": meta or {}}
        if session:
            opened = await self._call("session/load", sessionId=session, **place)
        else:
            opened = await self._call("session/new", **place)
        self.session = session or opened["sessionId"]
        for key, value in options.items():
            await self._call(
                "session/set_config_option", sessionId=self.session, configId=key, value=value
            )

    async def prompt(self, text, answer="reject_once"):
        """The agent's words. `asked` then has the workspace's files at each permission request."""
        self._answer, self._words, self.asked = answer, [], []
        prompt = [{"type": "text", "text": text}]
        await self._call("session/prompt", sessionId=self.session, prompt=prompt)
        return "".join(self._words)

    async def _call(self, method, **params):
        call = next(self._ids)
        self._send(id=call, method=method, params=params)
        async for line in self._process.stdout:
            frame = json.loads(line)
            if "method" in frame:
                self._receive(frame, in_turn=method == "session/prompt")
            elif frame["id"] == call and "error" in frame:
                raise AgentError(f"{method}: {frame['error']}")
            elif frame["id"] == call:
                return frame["result"]
        raise AgentError(f"{method}: the agent exited")

    def _receive(self, frame, in_turn):
        match frame:
            case {"method": "session/request_permission", "params": {"options": options}}:
                self.asked.append(sorted(path.name for path in self.work.glob("*.txt")))
                chosen = next(each for each in options if each["kind"] == self._answer)
                outcome = {"outcome": "selected", "optionId": chosen["optionId"]}
                self._send(id=frame["id"], result={"outcome": outcome})
            case {"id": call}:
                self._send(id=call, error={"code": -32601, "message": "Method not found"})
            case {"params": {"update": {"sessionUpdate": "agent_message_chunk"} as update}}:
                if in_turn:
                    self._words.append(update["content"]["text"])

    def _send(self, **frame):
        self._process.stdin.write(json.dumps({"jsonrpc": "2.0", **frame}).encode() + b"\n")


@asynccontextmanager
async def converse(agent, variables, *, home, work, session=None, meta=None):
    """Starts an agent from its settings, with only the variables that they let through."""
    for folder in (home, work):
        folder.mkdir(parents=True, exist_ok=True)
    for name, text in agent.files.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(text.replace("{{cwd}}", str(work)))
    passed = {name: variables[name] for name in (*agent.login, *agent.env) if name in variables}
    process = await asyncio.create_subprocess_exec(
        *agent.command,
        cwd=work,
        env={"HOME": str(home), "PATH": agent_path()} | passed | agent.set_env,
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        limit=1 << 24,
        start_new_session=True,
    )
    try:
        conversation = Conversation(process, work)
        await conversation.open(agent.options, session, meta)
        yield conversation
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        await process.communicate()
