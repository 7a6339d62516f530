"""Commands that set a fleet up, and say what is wrong with it."""

import asyncio
import sys

import click

from threadfleet.operating.diagnosis import diagnose
from threadfleet.operating.interview import interview
from threadfleet.operating.output import json_option, print_json, say
from threadfleet.operating.running import log_to_stderr
from threadfleet_core.checks import Finding
from threadfleet_core.errors import SetupError
from threadfleet_core.settings.load import load_settings


@click.command()
def init() -> None:
    """Ask for what a fleet needs, and write it down."""
    interview()


@click.command()
@click.option("--release", is_flag=True, help="Check only what should stop a deploy.")
@json_option
def doctor(release: bool, as_json: bool) -> None:
    """Check that the fleet can work, and say how to fix it."""
    log_to_stderr("critical")
    findings = asyncio.run(_examine(release=release))
    if as_json:
        print_json([finding._asdict() for finding in findings])
    else:
        for finding in findings:
            say(finding)
    sys.exit(int(any(finding.level == "problem" for finding in findings)))


async def _examine(*, release: bool) -> list[Finding]:
    try:
        settings = load_settings()
    except SetupError as error:
        return [Finding("problem", line) for line in str(error).splitlines()]
    return [finding async for finding in diagnose(settings, release=release)]
