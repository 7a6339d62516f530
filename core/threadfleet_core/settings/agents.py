"""How one agent is started, and what it may do."""

import shlex
from collections.abc import Mapping
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from threadfleet_core.settings.values import MINUTE, Duration, Group, Names

Permissions = Literal["ask", "approve-reads", "approve-all", "deny-all"]
Command = Annotated[
    tuple[str, ...],
    BeforeValidator(lambda value: shlex.split(value) if isinstance(value, str) else value),
    Field(min_length=1),
]


class AgentSettings(Group):
    command: Command
    """The program that speaks ACP on its standard input and output, with its arguments."""
    title: str = ""
    """The name that people see."""
    avatar: str = ""
    """The address of its picture, for `stream.identity = "webhook"`."""
    backend: str | None = None
    """The backend for this agent, when it is not the fleet's."""
    env: Names = ()
    """Variables passed on from the worker's environment. No others are."""
    login: Names = ()
    """Variables of which any one logs the agent in. They are passed on too."""
    set_env: dict[str, str] = {}
    """Variables with fixed values. `{{cwd}}` stands for the working folder."""
    files: dict[str, str] = {}
    """Files written before each start, by path in the session's home. `{{cwd}}` is filled in."""
    options: dict[str, str] = {}
    """ACP options, such as `mode` and `model`, applied before the first prompt of each start."""
    permissions: Permissions = "ask"
    """Who answers the agent's permission requests: a person, or this rule."""
    open_modes: Names = ()
    """Modes besides the configured one that ask at least as often. Only admins choose others."""
    forks: bool = True
    """Whether its conversation resumes in another folder. If not, a fork gets only the files."""
    cost_survives_restart: bool = False
    """Whether the running cost that it reports after a resume includes the turns before."""
    may_spawn: bool = True
    """Whether this agent may start others."""
    state: Names = ()
    """Paths in the session's home that hold the conversation."""
    runs_unasked: Names = ()
    """Paths in a checkout that the agent runs by itself. A fork that has one is refused."""
    readable: Names = ()
    """Paths the agent needs to read beyond system folders and the session's own."""
    writable: Names = ()
    """Paths the agent needs to write beyond the session's own."""
    start_timeout: Duration = MINUTE
    """How long the agent may take to start or resume."""
    stop_timeout: Duration = 5
    """How long the agent may ignore a cancel before it is killed."""

    def lacks_login(self, environment: Mapping[str, str]) -> bool:
        given = {**environment, **self.set_env}
        return bool(self.login) and not any(given.get(name) for name in self.login)
