"""Commands that copy the fleet's data to a file and back."""

import asyncio
import gc
import gzip
import zlib
from pathlib import Path

import click

from threadfleet.operating.output import moment, say
from threadfleet.operating.running import log_to_stderr
from threadfleet_core.checks import some_of
from threadfleet_core.errors import SetupError
from threadfleet_core.settings.fleet import Settings
from threadfleet_core.settings.load import load_settings
from threadfleet_core.store import archive, open_store
from threadfleet_core.store.backup import take_backup
from threadfleet_core.store.restore import Restored, restore_backup

file_argument = click.argument("file", type=click.Path(dir_okay=False, path_type=Path))


@click.command()
@file_argument
@click.option("--in-one-step", is_flag=True, help="Make the fleet wait, for a Redis that needs it.")
def backup(file: Path, in_one_step: bool) -> None:
    """Copy the fleet's data to FILE while it runs."""
    if _holds_something_else(file):
        raise SetupError(f"{file} exists and is not a backup. Name another file.")
    log_to_stderr()
    gc.disable()  # Nearly all that we allocate is kept, and collections would walk it again.
    copy = asyncio.run(_take(load_settings(), in_one_step=in_one_step))
    archive.save(copy, file)
    say(f"Wrote {len(copy.records)} keys to {file}.")


def _holds_something_else(file: Path) -> bool:
    try:
        with gzip.open(file) as packed:
            start = packed.read(100)
    except (OSError, EOFError, zlib.error) as error:
        return not isinstance(error, FileNotFoundError)
    return bool(start) and archive.KIND.encode() not in start  # mktemp's empty file will do


async def _take(settings: Settings, *, in_one_step: bool) -> archive.Archive:
    async with open_store(settings, any_format=True):  # It explains what is wrong with REDIS_URL.
        copy = await take_backup(settings, in_one_step=in_one_step)
    if not copy.records:
        raise SetupError(
            f"Redis holds nothing under {settings.store.prefix}:, so no file was written. "
            "Check REDIS_URL and store.prefix."
        )
    return copy


@click.command()
@file_argument
@click.option("--replace", is_flag=True, help="Write over the data that Redis holds.")
def restore(file: Path, replace: bool) -> None:
    """Fill Redis from a backup, repeating nothing."""
    log_to_stderr()
    gc.disable()
    settings, copy = load_settings(), archive.load(file)
    done = asyncio.run(_put_back(settings, copy, replace=replace))
    say(f"Restored {done.sessions} session(s) as of {moment(copy.taken_at)}.")
    if done.interrupted:
        say(f"{len(done.interrupted)} had work under way, which ended with a notice.")
    if done.damaged:
        say(f"{len(done.damaged)} are damaged and may not work: {some_of(done.damaged)}.")


async def _put_back(settings: Settings, copy: archive.Archive, *, replace: bool) -> Restored:
    async with open_store(settings, any_format=True) as store:
        return await restore_backup(store, settings, copy, replace=replace)
