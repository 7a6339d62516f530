"""A git repository that sessions work on, and how they do."""

from typing import Literal

from pydantic import Field

from threadfleet_core.settings.agents import Command
from threadfleet_core.settings.values import MINUTE, Duration, Group, Ids, Names


class McpServerSettings(Group):
    command: Command | None = None
    """A program that serves MCP on its standard input and output. It runs as the agent does."""
    url: str = ""
    """The address of an HTTP server, in place of a command."""
    token_env: str = ""
    """The worker's variable that holds that server's bearer token. The agent can read it."""


class ProjectSettings(Group):
    repo: str = Field(min_length=1)
    """A git URL, or a path on the workers."""
    token_env: str = ""
    """The worker's variable that holds a token for cloning, pushing and pull requests."""
    channels: Ids = ()
    """Channels whose sessions work on this project."""
    listen: Literal["mentions", "all"] = "mentions"
    """Which messages in those channels open a thread."""
    roles: Ids = ()
    """When set, only these roles and admins may work on it."""
    agent: str = ""
    """Its default agent."""
    model: str = ""
    """The model that its sessions start with."""
    instructions: str = ""
    """Told to the agent at the start of each conversation."""
    env: Names = ()
    """Variables passed on from the worker's environment, to the agent and to `setup`."""
    set_env: dict[str, str] = {}
    """Variables with fixed values."""
    mcp_servers: dict[str, McpServerSettings] = {}
    """Tools for the agent, by name."""
    setup: str = ""
    """A shell command that is run in each new checkout, such as `npm ci`."""
    setup_timeout: Duration = 15 * MINUTE
    """How long that may take."""
    allow: tuple[str, ...] = ()
    """Commands that need no approval, such as `npm test`. A last word `*` is any arguments."""
