"""The MCP server. Importing this costs a second and 45 MB."""

import socket
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Literal

import uvicorn
from mcp.server.mcpserver import Context, MCPServer
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from threadfleet_core.policy import Policy
from threadfleet_core.settings.fleet import Settings
from threadfleet_core.store import Store
from threadfleet_workers.children.spawning import Order, spawn_child
from threadfleet_workers.tools import posting
from threadfleet_workers.tools.callers import Caller


class _Server(uvicorn.Server):
    def capture_signals(self) -> AbstractContextManager[None]:  # type: ignore[override]
        return nullcontext()  # They are the worker's.


async def serve(
    listener: socket.socket, callers: Mapping[str, Caller], settings: Settings, store: Store
) -> None:
    """`callers` has the session that each Authorization header stands for."""
    tools = MCPServer("threadfleet", log_level=None)

    def caller_of(context: Context[Any, Any]) -> Caller:
        return callers[(context.headers or {})["authorization"]]

    @tools.tool()
    async def post_file(context: Context[Any, Any], path: str) -> dict[str, str]:
        """Post a file from your workspace, such as a screenshot or a report, in the chat thread."""
        return await posting.post_file(Policy(settings), caller_of(context), path)

    async def sessions_spawn(
        context: Context[Any, Any],
        task: str,
        agent: str = "",
        mode: Literal["run", "session"] = "run",
        thread: bool = False,
        sandbox: Literal["inherit", "require"] = "inherit",
        stream_to: Literal["parent"] | None = None,
        cwd: str = "",
        label: str = "",
    ) -> dict[str, str]:
        """Give a task to another coding agent, which has its own workspace and sees only the task.

        This returns at once. End your turn instead of waiting: the result comes as a new message.
        `agent` defaults to your own kind. Mode "run" closes after the task; "session" stays open
        and needs `thread`, a chat thread of its own. `stream_to` shows its progress in yours.
        Identical calls in one turn start one agent, so give each a `label` if you want several.
        """
        order = Order(task, agent, mode, thread, sandbox, stream_to, cwd, label)
        return await spawn_child(settings, store, caller_of(context).session, order)

    if settings.spawn.by_agents:
        tools.add_tool(sessions_spawn)

    inner = tools.streamable_http_app(json_response=True, stateless_http=True)

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        offered = dict(scope.get("headers", ())).get(b"authorization", b"").decode("latin-1")
        is_allowed = scope["type"] == "lifespan" or offered in callers
        await (inner if is_allowed else Response(status_code=403))(scope, receive, send)

    config = uvicorn.Config(app, log_config=None, access_log=False, timeout_graceful_shutdown=0)
    await _Server(config).serve([listener])
