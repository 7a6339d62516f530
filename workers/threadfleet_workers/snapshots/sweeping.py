"""Clears what sessions leave behind: folders on this disk, and blobs in the bucket."""

import asyncio
import time
from pathlib import Path
from typing import NoReturn

from threadfleet_core.logs import log
from threadfleet_core.records import new_id
from threadfleet_workers.context import Context
from threadfleet_workers.snapshots.bucket import bucket_of
from threadfleet_workers.snapshots.local import LocalCopy
from threadfleet_workers.workspaces import spares
from threadfleet_workers.workspaces.programs import Trouble

INTERVAL = 300
_CLEARING = "clearing-"


async def sweep_folders(context: Context) -> NoReturn:
    while True:
        await sweep(context)
        await asyncio.sleep(INTERVAL)


async def sweep(context: Context) -> None:
    for folder in list((context.settings.home / "sessions").glob("*")):
        try:
            await _clear_if_old(context, folder)
        except OSError as error:
            log.warning("folder_not_cleared", folder=str(folder), detail=str(error))
    try:
        await _empty_bucket(context)
    except Trouble as trouble:
        log.warning("bucket_not_cleared", detail=str(trouble)[:2000])


async def _clear_if_old(context: Context, folder: Path) -> None:
    local, keep = LocalCopy(folder), context.settings.snapshots.keep_folders
    if not folder.name.startswith(_CLEARING):
        if time.time() - folder.stat().st_mtime < keep or local.is_only_copy:
            return
        latest = await context.store.snapshots.latest(folder.name)
        if latest.uncovered and local.fence >= latest.fence:
            return  # A crash left more here than was saved.
    try:
        if local.hold(alone=True) and not local.is_only_copy:
            # Renamed first, so that half a folder is never taken for a session's.
            await spares.remove(folder.rename(folder.with_name(_CLEARING + new_id("s"))))
            log.info("folder_cleared", session=folder.name)
    finally:
        local.release()


async def _empty_bucket(context: Context) -> None:
    if not context.settings.snapshots.url:
        return
    while sessions := await context.store.snapshots.litter():
        bucket = bucket_of(context.settings)
        assert bucket
        for session in sessions:
            await bucket.drop(session, await bucket.names(session))
            await context.store.snapshots.forget_litter(session)
