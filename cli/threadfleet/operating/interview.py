"""The questions of `threadfleet init`, and the two files that it writes."""

import asyncio
import json
import os
import re
from pathlib import Path

import click
from dotenv import set_key
from pydantic import ValidationError

from threadfleet.operating.bots import INTENT_FIX, Json, log_in, reads_messages
from threadfleet.operating.output import say
from threadfleet_core.errors import SetupError
from threadfleet_core.presets import PRESETS
from threadfleet_core.settings.fleet import MAIN_ACCOUNT, Settings
from threadfleet_core.settings.load import environment, load_settings
from threadfleet_core.settings.projects import ProjectSettings
from threadfleet_core.settings.sources import DEFAULT_FILE
from threadfleet_core.settings.variables import DOTENV


def interview() -> None:
    """Nothing is written until every question has been answered."""
    given = environment()
    config = Path(given.get("THREADFLEET_CONFIG") or DEFAULT_FILE).expanduser()
    if os.path.lexists(config):
        raise SetupError(f"{config} exists already. Edit it, or move it away to start over.")
    settings = load_settings()

    token = settings.tokens.get(MAIN_ACCOUNT)
    secrets = {} if token else {"DISCORD_TOKEN": _ask_secret("Bot token (Bot > Reset Token)")}
    application, link = asyncio.run(_look_up(settings, token or secrets["DISCORD_TOKEN"]))
    say(f"Discord accepts the token of {application['name']}.")

    agent = click.prompt("Agent", type=click.Choice(list(PRESETS)), default="claude")
    logins = settings.agents[agent].login
    if not any(given.get(name) for name in logins):
        secrets[logins[0]] = _ask_secret(f"{logins[0]} (empty to set it later)", default="")
    if not given.get("REDIS_URL"):
        secrets["REDIS_URL"] = _ask_secret("REDIS_URL (empty for a local one)", default="")
    lines = [f"default_agent = {json.dumps(agent)}"]
    if users := _ask_ids("Ids of the people who may use it (empty for the bot's owner alone)"):
        lines += ["", "[access]", f"users = {json.dumps(users)}"]
    lines += _ask_project()

    _write(config, lines, secrets)
    say(f"Wrote {config}. The secrets are in {DOTENV}: keep that out of git.")
    if not reads_messages(application):
        say(f"The bot may not read messages yet. {INTENT_FIX}")
    say(f"Invite the bot: {link}")
    say("Then run `threadfleet dev`, or deploy.")


async def _look_up(settings: Settings, token: str) -> tuple[Json, str]:
    async with log_in(settings, MAIN_ACCOUNT, token) as bot:
        application = await bot.require("/applications/@me")
        return application, bot.invite_link(application)


def _ask_secret(question: str, default: str | None = None) -> str:
    return str(click.prompt(question, default, hide_input=True, show_default=False)).strip()


def _ask_ids(question: str) -> list[str]:
    def parse(text: str) -> list[str]:
        ids = text.replace(",", " ").split()
        if not all(re.fullmatch(r"[0-9]{15,20}", each) for each in ids):
            raise click.BadParameter("An id is a long number. Developer Mode adds Copy ID.")
        return ids

    return list(click.prompt(question, "", show_default=False, value_proc=parse))


def _ask_project() -> list[str]:
    def parse(text: str) -> str:
        try:
            return text.strip() and ProjectSettings(repo=text.strip()).repo
        except ValidationError:
            raise click.BadParameter("Leave credentials out of the address.") from None

    question = "Git repository to work on (empty for none)"
    if not (repo := click.prompt(question, "", show_default=False, value_proc=parse)):
        return []
    channels = _ask_ids("Ids of its channels")
    name = re.sub(r"[^A-Za-z0-9]+", "-", Path(repo).stem).strip("-")[:40] or "main"
    address = json.dumps(repo, ensure_ascii=False)
    return ["", f"[projects.{name}]", f"repo = {address}", f"channels = {json.dumps(channels)}"]


def _write(config: Path, lines: list[str], secrets: dict[str, str]) -> None:
    try:
        for name, value in secrets.items():
            if value:
                DOTENV.touch(0o600)
                DOTENV.chmod(0o600)
                set_key(DOTENV, name, value)
        config.write_text("\n".join([*lines, ""]), encoding="utf-8")
    except OSError as error:
        raise SetupError(f"Cannot write {error.filename}: {error.strerror}.") from None
