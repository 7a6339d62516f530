"""Commands that start, restart and end sessions."""

from contextlib import suppress
from typing import Literal

import discord
from discord import app_commands

from threadfleet_core.errors import Refusal
from threadfleet_core.markdown import plain
from threadfleet_core.records import NewSession
from threadfleet_core.settings.places import Mode
from threadfleet_core.spawning import Wish, plan_session, plan_thread
from threadfleet_core.store.requests import Place
from threadfleet_core.store.sessions import NewThread, StaleBinding
from threadfleet_gateway.calls import Call, answered
from threadfleet_gateway.commands.pickers import picks_agent, picks_project, picks_session
from threadfleet_gateway.requirements import check_can_open_thread, check_can_post

ThreadChoice = Literal["auto", "here", "off"]


@picks_agent
@picks_project
@app_commands.rename(start_from="from")
@answered
async def spawn(
    call: Call,
    agent: str = "",
    task: str = "",
    mode: Mode = "persistent",
    thread: ThreadChoice = "auto",
    project: str = "",
    start_from: str = "",
    cwd: str = "",
    label: str = "",
) -> str:
    """Start a session with a coding agent

    Args:
        agent: Which agent
        task: What it should do first
        mode: persistent waits for more; oneshot closes after one run
        thread: auto: this thread, else a new one. here: this conversation. off: no binding
        project: The repository to work on, if not this channel's
        start_from: A branch or a pull request to start from
        cwd: A folder inside its workspace, or an absolute one that the operator allows
        label: A name to find it by
    """
    task = task.strip()
    if mode == "oneshot" and thread == "off" and not task:
        raise Refusal("A oneshot session without a thread needs a `task`.")
    wish = Wish(
        owner=call.person.id,
        at=call.location,
        origin=call.here,
        agent=agent,
        mode=mode,
        task=task,
        project=project,
        start_from=start_from,
        cwd=cwd,
        label=label,
    )
    session = plan_session(call.settings, wish, has_prompt=bool(task))
    call.policy.check_project(call.person, session.project)
    where = await _where(call, session, task, thread)
    request = call.request(task) if task else None
    spawned = await call.store.sessions.spawn(call.idem, session, where=where, request=request)
    if where is None:
        place = f"without a binding. `/acp steer session:{spawned.session}` talks to it"
    else:
        place = "here" if isinstance(where, Place) else "in a new thread"
    return f"Starting **{plain(session.title)}** {place}.\n-# Session `{spawned.session}`"


async def _where(
    call: Call, session: NewSession, task: str, choice: ThreadChoice
) -> Place | NewThread | None:
    interaction = call.interaction
    channel, permissions = interaction.channel, interaction.app_permissions
    thread = channel if isinstance(channel, discord.Thread) else None
    if choice != "auto" or (thread and not await _is_taken(call)):
        check_can_post(permissions, in_thread=thread is not None)
        return None if choice == "off" else call.place
    if not thread:
        if not isinstance(channel, discord.TextChannel):
            raise Refusal("This kind of channel has no threads. Use `thread: here`.")
        check_can_open_thread(permissions)
    return plan_thread(
        session,
        task,
        call.desk.conversation(thread.parent_id) if thread else call.here,
        forum=bool(thread and isinstance(thread.parent, discord.ForumChannel)),
        reply_path=f"/webhooks/{interaction.application_id}/{interaction.token}",
    )


async def _is_taken(call: Call) -> bool:
    with suppress(StaleBinding):
        return await call.store.sessions.bound_to(call.here) is not None
    return False


@picks_session
@answered
async def close(call: Call, session: str = "") -> str:
    """End a session and free its agent

    Args:
        session: Its id or label, if it is not the one bound here
    """
    found = await call.managed_session(session)
    await call.store.sessions.close(call.idem, found.id, "requested", by=call.person.id)
    return f"Closed `{found.id}`."


@answered
async def reset(call: Call) -> str:
    """Start a fresh conversation here, with the same files"""
    session = await call.managed_session()
    await call.store.sessions.reset(call.idem, session.id, by=call.person.id)
    return "Your next message starts a fresh conversation."
