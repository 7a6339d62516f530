"""Settings that hold for one account, guild or channel."""

from typing import Literal

from pydantic import Field, SecretStr

from threadfleet_core.settings.values import Group

Mode = Literal["persistent", "oneshot"]
Verbosity = Literal["quiet", "normal", "verbose"]


class SpawnSwitch(Group):
    enabled: bool | None = None
    """Overrides `spawn.enabled` here."""


class AccountSettings(Group):
    token: SecretStr | None = None
    """This bot's token. Best set as `THREADFLEET_ACCOUNTS__<NAME>__TOKEN`."""
    spawn: SpawnSwitch = SpawnSwitch()


class GuildSettings(Group):
    spawn: SpawnSwitch = SpawnSwitch()


class ChannelSettings(Group):
    spawn: SpawnSwitch = SpawnSwitch()
    verbosity: Verbosity | None = None
    """For sessions started here: `quiet` shows only answers, and `verbose` adds thoughts."""
    agent: str = ""
    """Ties the conversation to this agent: a message starts a session whenever there is none."""
    account: str = "main"
    """The bot that serves that binding."""
    mode: Mode = "persistent"
    """That session's mode."""
    cwd: str = ""
    """Its folder: inside its workspace, or absolute and under `limits.workspace_roots`."""
    project: str = ""
    """Its project, when not the channel's."""
    backend: str = ""
    """Its backend, when not the agent's or the fleet's."""
    label: str = Field(default="", max_length=60)
    """Its label."""
