"""The slash commands."""

from collections.abc import Callable
from typing import Any

from discord import app_commands

from threadfleet_gateway.commands import (
    bindings,
    history,
    listing,
    options,
    review,
    sessions,
    setup,
    turns,
)

Command = app_commands.Command[Any, ..., Any]


def _command(name: str, callback: Callable[..., Any]) -> Command:
    """Its description, and its options', come from the callback's docstring."""
    return app_commands.command(name=name)(callback)


def _group(name: str, description: str, **members: Callable[..., Any]) -> app_commands.Group:
    group = app_commands.Group(name=name, description=description)
    for member, callback in members.items():
        group.add_command(_command(member.replace("_", "-"), callback))
    return group


def commands() -> list[Command | app_commands.Group]:
    acp = _group(
        "acp",
        "Work with coding agents",
        spawn=sessions.spawn,
        cancel=turns.cancel,
        steer=turns.steer,
        queue=turns.queue,
        run=turns.run,
        diff=review.diff,
        pr=review.pr,
        sync=review.sync,
        undo=history.undo,
        fork=history.fork,
        close=sessions.close,
        reopen=history.reopen,
        sessions=listing.sessions,
        status=listing.status,
        model=options.model,
        mode=options.mode,
        set=options.set_option,
        doctor=setup.doctor,
        install=setup.install,
    )
    limits = _group(
        "session", "This conversation's limits", idle=bindings.idle, max_age=bindings.max_age
    )
    return [
        acp,
        limits,
        _command("focus", bindings.focus),
        _command("unfocus", bindings.unfocus),
        _command("new", sessions.reset),
        _command("reset", sessions.reset),
    ]
