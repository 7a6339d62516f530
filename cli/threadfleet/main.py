"""The command line. Each command imports what it needs, so that no process carries another's."""

import sys
from importlib import import_module
from typing import Any

import click

from threadfleet_core.errors import Refusal, SetupError

# The commands in each module of `threadfleet.operating`.
_OPERATING = {
    "setup": ("init", "doctor"),
    "sessions": ("sessions", "show", "events", "approvals", "cancel", "close", "export"),
    "starting": ("start",),
    "fleet": ("workers", "drain", "pause", "resume", "stale", "stuck", "retry"),
    "backups": ("backup", "restore"),
}
_MODULE_OF = {command: module for module, commands in _OPERATING.items() for command in commands}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list({**self.commands, **_MODULE_OF})

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if module := _MODULE_OF.get(cmd_name):
            self.add_command(getattr(import_module(f"threadfleet.operating.{module}"), cmd_name))
        return super().get_command(ctx, cmd_name)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (SetupError, Refusal) as error:
            raise click.ClickException(str(error)) from None


@click.group(cls=_Commands)
@click.version_option(package_name="threadfleet")
def main() -> None:
    """Coding agents in Discord threads."""


def _serve(name: str, module: str) -> None:
    from threadfleet_core import lean

    # If these are installed, redis and structlog load them: 15 MB in each process, for nothing.
    with lean.without("cryptography", "rich"):
        from threadfleet_core.service import run_service
        from threadfleet_core.settings.load import load_settings

    settings = load_settings()
    run_service(name, import_module(module).serve, settings)


@main.command()
def gateway() -> None:
    """Take messages and commands from Discord."""
    _serve("gateway", "threadfleet_gateway.gateway")


@main.command()
def worker() -> None:
    """Run agents."""
    _serve("worker", "threadfleet_workers.worker")


@main.command()
def projector() -> None:
    """Deliver the agents' output to Discord."""
    _serve("projector", "threadfleet_projector.projector")


@main.command()
def web() -> None:
    """Serve health checks, metrics and the dashboard."""
    _serve("web", "threadfleet.web.server")


@main.command()
def dev() -> None:
    """Run the whole fleet on this machine.

    It has its own Redis unless REDIS_URL is set, and the playground unless DISCORD_TOKEN is.
    """
    from threadfleet.dev import dev

    sys.exit(dev())


@main.command()
@click.argument("agents", nargs=-1)
def install(agents: tuple[str, ...]) -> None:
    """Fetch acpx, Node if need be, and AGENTS.

    The agents are claude, codex, gemini and opencode.
    """
    from threadfleet.install import install

    install(agents)
