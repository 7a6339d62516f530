"""A git repository that sessions work on, and how they do."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from threadfleet_core.settings.agents import Command
from threadfleet_core.settings.values import MINUTE, Duration, Group, Id, Ids, Names


def _matching(pattern: str, advice: str) -> AfterValidator:
    def check(value: str) -> str:
        if not re.fullmatch(pattern, value):
            raise ValueError(advice)
        return value

    return AfterValidator(check)


Repo = Annotated[
    str, _matching(r"(?!https?://[^/]*@).+", "leave credentials out of the URL, and set token_env")
]
ApiUrl = Annotated[str, _matching(r"(https?://\S+)?", "write an http or https URL")]
Prefix = Annotated[
    str, _matching(r"(\w[\w-]*/)*(\w[\w-]*)?", "use letters, digits, - and /, as in bots/")
]
Author = Annotated[str, _matching(r"[^<>\n]+ <[^<>\s]+>", "write it as Name <address>")]


class McpServerSettings(Group):
    command: Command | None = None
    """A program that serves MCP on its standard input and output. It runs as the agent does."""
    url: str = ""
    """The address of an HTTP server, in place of a command."""
    token_env: str = ""
    """The worker's variable that holds that server's bearer token. The agent can read it."""


class ProjectSettings(Group):
    repo: Repo = Field(min_length=1)
    """A git URL, or a path on the workers."""
    token_env: str = ""
    """The worker's variable that holds a token for cloning, pushing and pull requests."""
    api_url: ApiUrl = ""
    """The root of a GitHub-compatible API, for a repository that is not on github.com."""
    branch_prefix: Prefix = "threadfleet/"
    """What the names of sessions' branches start with."""
    authors: dict[Id, Author] = {}
    """`Name <address>` by Discord user id, so that the host links commits to people."""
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
    cache: Names = (
        ".cache",
        ".npm",
        ".cargo/registry",
        ".gradle/caches",
        ".local/share/pnpm/store",
        ".m2/repository",
        ".yarn/berry/cache",
        "go/pkg/mod",
    )
    """Folders in the session's home where `setup` keeps downloads. Later sessions get a copy."""
    allow: tuple[str, ...] = ()
    """Commands that need no approval, such as `npm test`. A last word `*` is any arguments."""
