"""All that a person can do, read from the product, so that nothing new goes untimed."""

from typing import get_args

import click
from aiohttp import web
from discord import app_commands

from threadfleet.main import main as command_line
from threadfleet.web import views
from threadfleet_core.buttons import Action
from threadfleet_gateway.commands import commands

NEED_NO_FLEET = {"dev", "init", "install"}


def slash_commands():
    for top in commands():
        yield from top.commands if isinstance(top, app_commands.Group) else [top]


def suggested_options():
    """Each with its command."""
    return [
        (command.qualified_name, option.display_name)
        for command in slash_commands()
        for option in command.parameters
        if option.autocomplete
    ]


def web_paths():
    for route in views.routes:
        if isinstance(route, web.StaticDef):
            yield from (f"{route.prefix}/{file.name}" for file in sorted(route.path.iterdir()))
        else:
            yield route.path


def subjects():
    """As the rows name them."""
    subcommands = set(command_line.list_commands(click.Context(command_line))) - NEED_NO_FLEET
    return {
        *(f"/{command.qualified_name}" for command in slash_commands()),
        *(f"/{command} {option}:" for command, option in suggested_options()),
        *get_args(Action),
        *(f"threadfleet {name}" for name in subcommands),
        *(f"GET {path}" for path in web_paths()),
    }
