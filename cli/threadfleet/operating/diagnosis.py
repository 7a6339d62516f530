"""The checks that only the command line's doctor makes: Discord, and this machine as a worker."""

import shutil
from collections.abc import AsyncIterator, Iterator

from threadfleet.dev import ready_agents
from threadfleet.operating.bots import INTENT_FIX, Bot, NoAnswer, log_in, reads_messages
from threadfleet_core import tools
from threadfleet_core.checks import Finding, check_fleet, some_of
from threadfleet_core.errors import SetupError
from threadfleet_core.policy import Policy
from threadfleet_core.service import require_tokens
from threadfleet_core.settings.fleet import Settings
from threadfleet_core.settings.load import environment
from threadfleet_core.store import open_store
from threadfleet_workers import confinement
from threadfleet_workers.backends.registry import Registry


async def diagnose(settings: Settings, *, release: bool) -> AsyncIterator[Finding]:
    """One check's failure does not hide the others' findings."""
    for check in (
        _check_store(settings, release=release),
        _check_discord(settings, release=release),
        _check_backends(settings),
        _check_confinement(settings),
    ):
        try:
            async for finding in check:
                yield finding
        except SetupError as error:
            is_passing = release and isinstance(error, NoAnswer)
            yield Finding("warning" if is_passing else "problem", str(error))
    for finding in _check_agents(settings):
        yield finding


async def _check_store(settings: Settings, *, release: bool) -> AsyncIterator[Finding]:
    async with open_store(settings, any_format=True) as store:
        async for finding in check_fleet(store, settings, release=release):
            yield finding


async def _check_discord(settings: Settings, *, release: bool) -> AsyncIterator[Finding]:
    listed = (channel for project in settings.projects.values() for channel in project.channels)
    configured = {*settings.channels, *listed}
    unseen = set() if release else set(configured)
    for account, token in require_tokens(settings).items():
        async with log_in(settings, account, token) as bot:
            application = await bot.require("/applications/@me")
            if reads_messages(application):
                yield Finding("ok", f"Discord accepts the bot {account}, which may read messages.")
            else:
                yield Finding("problem", f"The bot {account} may not read messages. {INTENT_FIX}")
            if release:
                continue
            if lacking := await _lacking_by_channel(bot, configured):
                unseen -= lacking.keys()
                for finding in _check_permissions(account, lacking, configured):
                    yield finding
            else:
                link = bot.invite_link(application)
                yield Finding("problem", f"The bot {account} is in no server. Invite it: {link}")
    if unseen:
        fix = "Correct the ids, or let the bot view them."
        yield Finding("warning", f"No bot sees the channels {some_of(sorted(unseen))}. {fix}")


async def _lacking_by_channel(bot: Bot, configured: set[str]) -> dict[str, list[str]]:
    user, lacking = await bot.require("/users/@me"), dict[str, list[str]]()
    for guild in await bot.require("/users/@me/guilds"):
        lacking |= await bot.lacking_by_channel(guild["id"], user["id"])
    for channel in sorted(configured - lacking.keys()):  # A thread has its channel's permissions.
        thread = await bot.get(f"/channels/{channel}")
        if thread and thread.get("parent_id") in lacking:
            lacking[channel] = lacking[thread["parent_id"]]
    return lacking


def _check_permissions(
    account: str, lacking: dict[str, list[str]], configured: set[str]
) -> Iterator[Finding]:
    if usable := sum(not names for names in lacking.values()):
        yield Finding("ok", f"The bot {account} can work in {usable} channel(s).")
    alike: dict[tuple[bool, str], list[str]] = {}
    for channel, names in lacking.items():
        matters = channel in configured or not usable
        # Any other channel that is hidden from the bot was meant to be.
        if names and (matters or "View Channel" not in names):
            alike.setdefault((matters, ", ".join(names)), []).append(channel)
    for (matters, missing), channels in alike.items():
        text = f"The bot {account} lacks {missing} in {some_of(channels)}. An admin can grant that."
        yield Finding("problem" if matters else "warning", text)


async def _check_backends(settings: Settings) -> AsyncIterator[Finding]:
    used = {Policy(settings).backend_for(name) for name in ready_agents(settings, environment())}
    used |= {settings.backend, *(it.backend for it in settings.channels.values() if it.backend)}
    backends = Registry()
    try:
        for name in sorted(used):
            if not (backend := backends.get(name)):
                known = ", ".join(backends.names())
                yield Finding("problem", f"There is no backend {name}. Choose from: {known}.")
            elif (health := await backend.health()).ok:
                yield Finding("ok", f"The backend {name} works here.")
            else:
                yield Finding("problem", f"The backend {name} cannot work here: {health.detail}")
    finally:
        await backends.close()


async def _check_confinement(settings: Settings) -> AsyncIterator[Finding]:
    confinement.check(settings)
    if settings.sandbox == "off":
        yield Finding("warning", 'Agents have all of the worker\'s rights. Set sandbox = "on".')
    else:
        yield Finding("ok", "Agents can be confined here.")


def _check_agents(settings: Settings) -> Iterator[Finding]:
    """A preset without a key is taken to be unwanted, unless it is the default."""
    logged_in, faults = ready_agents(settings, environment()), {}
    for name in dict.fromkeys([settings.default_agent, *logged_in]):
        if fault := _fault_of(name, settings):
            faults[name] = fault
        else:
            yield Finding("ok", f"The agent {name} is installed, and lacks no key.")
    has_one = any(name not in faults for name in logged_in)
    chosen = settings.default_agent if "default_agent" in settings.model_fields_set else None
    for name, fault in faults.items():
        is_spare = has_one and name != chosen
        yield Finding("warning" if is_spare else "problem", f"The agent {name} {fault}")


def _fault_of(name: str, settings: Settings) -> str:
    agent = settings.agents[name]
    if not shutil.which(agent.command[0], path=agent.set_env.get("PATH") or tools.agent_path()):
        is_preset = name in tools.AGENT_PACKAGES
        fix = f"Run `threadfleet install {name}`" if is_preset else f"Check agents.{name}.command"
        return f"is not installed here. {fix}."
    if agent.lacks_login(environment()):
        return f"is not logged in. Set {' or '.join(agent.login)}."
    return ""
