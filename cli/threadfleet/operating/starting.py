"""The command that starts a session from outside Discord, for CI and schedulers."""

import asyncio
import sys
from typing import Any

import click

from threadfleet.operating.bots import log_in
from threadfleet.operating.output import json_option, print_json, say
from threadfleet.operating.running import Fleet, discord_id, new_idem, on_fleet
from threadfleet_core.conversations import DISCORD, Conversation
from threadfleet_core.errors import Refusal
from threadfleet_core.policy import Location
from threadfleet_core.records import Prompt
from threadfleet_core.service import require_tokens
from threadfleet_core.settings.fleet import MAIN_ACCOUNT
from threadfleet_core.spawning import Wish, plan_session, plan_thread
from threadfleet_core.states import RunState
from threadfleet_core.store.requests import Request
from threadfleet_core.store.sessions import Spawned
from threadfleet_projector.discord_api import THREAD_TYPES

LOOK_INTERVAL = 0.2


@click.command()
@click.argument("channel", callback=discord_id)
@click.argument("task")
@click.option("--agent", default="", help="Which agent, if not the default.")
@click.option("--project", default="", help="Which project, if not the channel's.")
@click.option("--from", "start_from", default="", help="A branch or a pull request to start from.")
@click.option("--mode", type=click.Choice(["persistent", "oneshot"]), default="persistent")
@click.option("--label", default="", help="A name to find it by.")
@click.option("--owner", callback=discord_id, help="The id of whom it is for, if not the bot.")
@click.option("--account", default=MAIN_ACCOUNT, help="Which bot.")
@click.option("--key", help="A repeat with the same key gets the first result.")
@click.option("--wait", is_flag=True, help="Wait for the run, and fail unless it completes.")
@json_option
@on_fleet
async def start(
    fleet: Fleet,
    channel: str,
    task: str,
    owner: str | None,
    account: str,
    key: str | None,
    wait: bool,
    as_json: bool,
    **choices: Any,
) -> None:
    """Start a session on TASK in a new thread of CHANNEL.

    With - as TASK, it is read from standard input.
    """
    text = sys.stdin.buffer.read() if task == "-" else task.encode(errors="replace")
    if not (task := text.decode(errors="replace").strip()):
        raise Refusal("The task is empty.")
    at, bot_id = await _locate(fleet, account, channel)
    origin = Conversation(DISCORD, account, channel)
    wish = Wish(owner=owner or bot_id, at=at, origin=origin, task=task, **choices)
    session = plan_session(fleet.settings, wish, has_prompt=True)
    spawned = await fleet.store.sessions.spawn(
        f"start:{key}" if key else new_idem(),
        session,
        where=plan_thread(session, task, origin, forum=None),
        request=Request(Prompt(text=task), wish.owner, origin),
    )
    if not as_json:
        say(spawned.session)
    outcome = await _outcome(fleet, spawned) if wait else None
    if as_json:
        print_json(spawned._asdict() | ({"outcome": outcome} if wait else {}))
    if wait and outcome is not RunState.COMPLETED:
        raise Refusal(f"The run did not complete. See `threadfleet events {spawned.session}`.")


async def _locate(fleet: Fleet, account: str, channel: str) -> tuple[Location, str]:
    """Where that is, and the bot's own id."""
    tokens = require_tokens(fleet.settings)
    if account not in tokens:
        raise Refusal(f"There is no such account. This fleet has {', '.join(tokens)}.")
    async with log_in(fleet.settings, account, tokens[account]) as bot:
        found, user = await bot.get(f"/channels/{channel}"), await bot.require("/users/@me")
    if not (found and found.get("guild_id")):
        raise Refusal(f"The bot can see no channel {channel} in any of its servers.")
    parent = found["parent_id"] if found["type"] in THREAD_TYPES else ""
    return Location(account, found["guild_id"], channel, parent), user["id"]


async def _outcome(fleet: Fleet, spawned: Spawned) -> RunState | None:
    run = spawned.run
    while True:
        state = await fleet.operations.run_state(run)
        if state in (RunState.QUEUED, RunState.RUNNING):
            await asyncio.sleep(LOOK_INTERVAL)
            continue
        sequel = state is RunState.CANCELLED and await fleet.operations.sequel(run)
        if not sequel:
            return state
        run = sequel
