"""The command line. Each command imports what it needs, so that no process carries another's."""

import sys
from typing import Any

import click

from threadfleet_core.errors import SetupError


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except SetupError as error:
            raise click.ClickException(str(error)) from None


@click.group(cls=_Commands)
@click.version_option(package_name="threadfleet")
def main() -> None:
    """Coding agents in Discord threads."""


def _serve(name: str, module: str) -> None:
    from importlib import import_module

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
    """Run the whole fleet here, with its own Redis and a playground unless it has real ones."""
    from threadfleet.dev import dev

    sys.exit(dev())


@main.command()
@click.argument("agents", nargs=-1)
def install(agents: tuple[str, ...]) -> None:
    """Fetch acpx, Node if need be, and AGENTS: claude, codex, gemini or opencode."""
    from threadfleet.install import install

    install(agents)
