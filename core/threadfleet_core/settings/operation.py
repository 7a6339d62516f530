"""How the processes pace themselves and what they keep."""

from pydantic import Field, NonNegativeInt, PositiveInt

from threadfleet_core.settings.values import DAY, HOUR, MINUTE, Duration, Group


class RuntimeSettings(Group):
    ttl: Duration = 10 * MINUTE
    """How long an idle agent's process is kept. The conversation resumes afterwards."""
    install_text: str = Field(default="", max_length=1900)
    """What `/acp install` shows in place of the standard steps."""


class RecoverySettings(Group):
    lease: Duration = Field(default=15, ge=1)
    """How long a process may be silent before others take over its sessions."""
    grace: Duration = 1.5
    """How long running turns get to finish when a worker is told to stop."""
    wake_at_start: NonNegativeInt = 0
    """Recently used sessions whose agents a new worker starts before they are needed."""
    continue_after_crash: bool = False
    """Tell the agent to continue a turn whose worker died, instead of offering a button."""


class StoreSettings(Group):
    prefix: str = Field(default="tf", pattern=r"^[A-Za-z0-9_.-]{1,40}$")
    """What every key starts with, before a colon."""
    flush_events: PositiveInt = 200
    """The most events that a worker stores in one step."""
    flush_interval: Duration = 0.002
    """How long a worker gathers streaming output. A worker that is killed loses that much."""
    idempotency_ttl: Duration = DAY
    """How long an action's first result is remembered."""
    retention: Duration = 7 * DAY
    """How long closed sessions, finished runs and delivered events are kept."""
    history_per_session: NonNegativeInt = 500
    """Delivered events kept for one session."""
    history_bytes: NonNegativeInt = 4_000_000
    """Delivered events kept for the whole fleet. The least recently used sessions' go first."""


class DiscordSettings(Group):
    requests_per_second: PositiveInt = 40
    """The projectors' shared budget for each account. Discord allows 50 unless it grants more."""
    request_timeout: Duration = 10
    """How long one request may take."""
    nonce_window: Duration = MINUTE
    """How long a repeated send is trusted to be deduplicated. After that, history is read."""
    give_up: Duration = HOUR
    """How long output waits for a conversation that refuses it, before it is dropped."""
    catch_up_interval: Duration = 5 * MINUTE
    """How often the gateway looks for messages that Discord never sent it."""
