"""All of a fleet's settings."""

from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, SecretStr, model_validator

from threadfleet_core.settings.agents import AgentSettings
from threadfleet_core.settings.operation import (
    DiscordSettings,
    RecoverySettings,
    RuntimeSettings,
    StoreSettings,
)
from threadfleet_core.settings.places import AccountSettings, ChannelSettings, GuildSettings
from threadfleet_core.settings.projects import ProjectSettings
from threadfleet_core.settings.rules import (
    AccessSettings,
    BindingSettings,
    DispatchSettings,
    LimitSettings,
    SessionSettings,
    SpawnSettings,
)
from threadfleet_core.settings.snapshots import SnapshotSettings
from threadfleet_core.settings.stream import StreamSettings
from threadfleet_core.settings.values import Group, Id, Names
from threadfleet_core.settings.web import WebSettings

MAIN_ACCOUNT = "main"

# These names become parts of Redis keys and of Discord's choices.
Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,39}$")]
Folder = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]


class Settings(Group):
    redis_url: SecretStr = SecretStr("redis://localhost:6379")
    """Redis 7 or newer, or Valkey. Usually set as `REDIS_URL`."""
    discord_token: SecretStr | None = None
    """The token of the account `main`. Usually set as `DISCORD_TOKEN`."""
    discord_api_url: str = Field(default="https://discord.com/api/v10", pattern="^https?://")
    """Discord's REST endpoint, or a proxy. Usually set as `DISCORD_API_URL`."""
    discord_gateway_url: str = Field(default="wss://gateway.discord.gg", pattern="^wss?://")
    """Discord's gateway, or a proxy. Usually set as `DISCORD_GATEWAY_URL`."""
    port: int = Field(default=8700, ge=1, le=65535)
    """The port to listen on. Usually set as `PORT`."""
    home: Folder = Field(default=Path("~/.local/state/threadfleet"), validate_default=True)
    """Where workers keep the sessions' folders."""
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    """The least important log lines that are written."""

    enabled: bool = True
    """When off, nothing new starts. Sessions can still be listed, cancelled and closed."""
    backend: str = "acpx"
    """How agents are run: `acpx`, `direct`, or a backend that another package adds."""
    default_agent: Name = "claude"
    """The agent for a spawn that names none."""
    sandbox: Literal["on", "off"] = "on"
    """Whether agents are confined to their own folders. With `off` they have our rights."""
    allowed_agents: Names = ()
    """The agents that may be spawned. When empty, all may."""

    access: AccessSettings = AccessSettings()
    dispatch: DispatchSettings = DispatchSettings()
    spawn: SpawnSettings = SpawnSettings()
    limits: LimitSettings = LimitSettings()
    sessions: SessionSettings = SessionSettings()
    bindings: BindingSettings = BindingSettings()
    stream: StreamSettings = StreamSettings()
    runtime: RuntimeSettings = RuntimeSettings()
    recovery: RecoverySettings = RecoverySettings()
    store: StoreSettings = StoreSettings()
    snapshots: SnapshotSettings = SnapshotSettings()
    discord: DiscordSettings = DiscordSettings()
    web: WebSettings = WebSettings()

    agents: dict[Name, AgentSettings] = {}
    """Agents by name. `claude`, `codex`, `gemini` and `opencode` are preset."""
    projects: dict[Name, ProjectSettings] = {}
    """Git repositories by name."""
    accounts: dict[Name, AccountSettings] = {}
    """Bot accounts by name. `main` is the one that `DISCORD_TOKEN` logs in."""
    guilds: dict[Id, GuildSettings] = {}
    """Settings for one Discord server, by its id."""
    channels: dict[Id, ChannelSettings] = {}
    """Settings for one channel or thread, by its id. A thread's entry beats its channel's."""

    @property
    def tokens(self) -> dict[str, str]:
        """The token of each account that has one."""
        secrets = {MAIN_ACCOUNT: self.discord_token}
        secrets |= {name: each.token for name, each in self.accounts.items() if each.token}
        return {name: token.get_secret_value() for name, token in secrets.items() if token}

    @model_validator(mode="after")
    def _check_references(self) -> Self:
        named = [("default_agent", self.default_agent)]
        named += [("allowed_agents", name) for name in self.allowed_agents]
        named += [(f"channels.{at}.agent", it.agent) for at, it in self.channels.items()]
        named += [(f"projects.{at}.agent", it.agent) for at, it in self.projects.items()]
        for key, name in named:
            if name and self.agents and name not in self.agents:
                known = ", ".join(get_close_matches(name, self.agents, n=1) or self.agents)
                raise ValueError(f"{key} names the unknown agent {name!r}; try {known}")
        for name, account in self.accounts.items():
            if name != MAIN_ACCOUNT and not account.token:
                variable = f"THREADFLEET_ACCOUNTS__{name.upper()}__TOKEN"
                raise ValueError(f"accounts.{name} has no token; set {variable}")
        for at, channel in self.channels.items():
            if channel.project and channel.project not in self.projects:
                raise ValueError(f"channels.{at}.project names no project: {channel.project!r}")
            if channel.account not in (MAIN_ACCOUNT, *self.accounts):
                raise ValueError(f"channels.{at}.account names no account: {channel.account!r}")
        return self
