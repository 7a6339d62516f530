"""What a backend must provide. Policy, timeouts, storage and rendering all live above it."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from threadfleet_core.errors import AgentFailure, Cause
from threadfleet_core.events import (
    Answers,
    Done,
    Payload,
    PermissionOption,
    PermissionRequest,
    Verdict,
)
from threadfleet_core.records import Offer, Prompt

# Seconds that an agent gets to exit by itself.
CLOSE_PATIENCE = 1


@dataclass(frozen=True)
class Launch:
    key: str  # the session's id
    agent: str
    mode: str
    command: tuple[str, ...]
    cwd: Path
    env: Mapping[str, str] = field(repr=False)  # whole: add nothing to it
    resume: str | None = None  # the agent's id of the conversation to continue
    mcp_servers: tuple[Mapping[str, Any], ...] = field(default=(), repr=False)  # as ACP has them
    earlier_cost: float = 0  # what its running cost starts from
    meta: Mapping[str, Any] = field(default_factory=dict)  # the `_meta` that opens the session


class FilledForm(PermissionOption):
    """What `Listener.ask` gives for a question that was answered."""

    id: str = ""
    name: str = ""
    kind: Verdict = "allow_once"
    answers: Answers


class Listener(Protocol):
    """Hears one agent, during turns and between them. Call it in the order of the agent's words."""

    def emit(self, event: Payload) -> None: ...

    def heard(self) -> None:
        """The agent has sent something, though perhaps nothing to show."""

    def ask(self, request: PermissionRequest) -> asyncio.Future[PermissionOption | None]:
        """The answer is None if the request was withdrawn. Cancel the future to withdraw it."""

    def changed(self) -> None:
        """The agent has exited, or its offers have changed."""


class Health(NamedTuple):
    ok: bool
    detail: str


class Agent(ABC):
    """One running agent and its conversation. Methods report trouble as an AgentFailure."""

    alive = True
    agent_session = ""
    """The id to pass as `Launch.resume` later."""
    backend_session = ""
    offers: tuple[Offer, ...] = ()
    sees_images = False

    @abstractmethod
    async def run_turn(self, run: str, prompt: Prompt) -> Done:
        """Send the prompt, once. Its events go to the listener before this returns."""

    @abstractmethod
    async def cancel(self, run: str, reason: str) -> None:
        """Ask that run to stop. Do nothing if another is running by now."""

    @abstractmethod
    async def close(self) -> None:
        """Ask the agent to exit. Whatever is still running a moment later is killed."""

    async def steer(self, run: str, prompt: Prompt) -> bool:
        """Whether the prompt went into that run. If not, the run is interrupted for it."""
        return False

    async def set_option(self, key: str, value: str) -> None:
        raise AgentFailure(Cause.UNSUPPORTED_CONTROL)


class Backend(ABC):
    max_age: float | None = None
    """Seconds after which its sessions must close, if it has such a limit."""

    @abstractmethod
    async def ensure_session(self, launch: Launch, listener: Listener) -> Agent:
        """Start the agent. If `launch.resume` cannot be resumed, fail: never start afresh."""

    async def health(self) -> Health:
        """Also the moment to get ready, since a worker asks as soon as it starts."""
        return Health(True, "ready")

    async def close(self) -> None:  # noqa: B027 (optional)
        """Free whatever its sessions shared."""
