"""Who may do what, how much, and for how long."""

from typing import Literal

from pydantic import PositiveFloat, PositiveInt

from threadfleet_core.settings.values import DAY, HOUR, MINUTE, Duration, Group, Ids, Limit, Names


class AccessSettings(Group):
    users: Ids = ()
    """Who may use the bot. With no users and no roles, only the application's owner or team."""
    roles: Ids = ()
    """Roles whose members may use the bot."""
    admin_roles: Ids = ()
    """Roles that may also manage other people's sessions and choose modes that ask less."""
    admins: Ids = ()
    """People who may do the same. With neither admin list, the application's owner or team."""
    approvers: Ids = ()
    """Who decides permission requests, beside admins. With neither list, anyone with access."""
    approver_roles: Ids = ()
    """Roles whose members do. Approvers are notified, and need no other access."""


class DispatchSettings(Group):
    enabled: bool = True
    """When off, prompts are refused with a message. Spawning and binding still work."""
    when_busy: Literal["queue", "steer"] = "queue"
    """What a message does while a turn is running."""


class SpawnSettings(Group):
    enabled: bool = True
    """Whether new sessions may be started. Accounts, channels and guilds can override it."""
    by_agents: bool = True
    """Whether agents get the `sessions_spawn` tool."""
    max_depth: PositiveInt = 2
    """Generations of sessions below one that a person started."""
    max_children: PositiveInt = 4
    """Open sessions that one agent may have started."""
    relay_interval: Duration = 15
    """How often a child's progress is relayed to its parent's thread."""
    relay_silence: Duration = MINUTE
    """How long a relayed child may be silent before the parent's thread is told."""
    relay_lifetime: Duration = 6 * HOUR
    """When relaying stops. The child's result is still handed back."""


class LimitSettings(Group):
    max_sessions: PositiveInt = 500
    """Open sessions in the fleet."""
    sessions_per_account: PositiveInt | None = None
    """Open sessions for each bot account."""
    sessions_per_user: PositiveInt = 100
    """Open sessions for each person."""
    sessions_per_worker: PositiveInt = 40
    """Agents that one worker keeps running. Unless set, fewer if its memory limit is small."""
    queued_prompts: PositiveInt = 50
    """Prompts that may wait in one session."""
    turn_timeout: Limit = 2 * HOUR
    """The longest turn, not counting waits for a person."""
    silence: Limit = 20 * MINUTE
    """How long a working agent may send nothing before it is stopped."""
    approval_wait: Duration = HOUR
    """How long a permission request or a question waits for a person before it is denied."""
    daily_cost: PositiveFloat | None = None
    """What one person's turns may cost in a UTC day, in the currency that the agents report."""
    daily_tokens: PositiveInt | None = None
    """Tokens that one person's turns may use in a UTC day."""
    upload_bytes: PositiveInt = 25_000_000
    """The size of one message's attachments together."""
    workspace_roots: Names = ()
    """Folders on the workers under which a spawn may name an absolute `cwd`."""


class SessionSettings(Group):
    idle: Limit = 14 * DAY
    """How long a session may go unused before it closes."""


class BindingSettings(Group):
    idle: Limit = None
    """A new binding's idle limit. `/session idle` changes it for one thread."""
    max_age: Limit = None
    """A new binding's age limit. `/session max-age` changes it for one thread."""
    on_archive: Literal["suspend", "close"] = "suspend"
    """What archiving a thread does to its session."""
    auto_unbind: bool = False
    """Remove a stale binding once a message has been refused for it."""
