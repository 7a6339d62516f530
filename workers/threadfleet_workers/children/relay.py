"""Shows a child's progress in its parent's thread. It keeps no state that a restart could lose."""

import asyncio
import time

from threadfleet_core.events import Notice
from threadfleet_core.markdown import one_line, plain
from threadfleet_core.records import Session
from threadfleet_core.settings.values import format_duration
from threadfleet_workers.children.spawning import name_of
from threadfleet_workers.context import Context
from threadfleet_workers.outlet import Outlet

EXCERPT = 300


async def relay(context: Context, child: Session, run: str, outlet: Outlet) -> None:
    """Runs beside one of the child's turns."""
    spawn = context.settings.spawn

    async def tell(occasion: str, text: str) -> None:
        notice = Notice(text=f"-# ↳ {name_of(child)} {text}")
        await context.store.sessions.announce(f"relay:{occasion}", child.parent, notice)

    relayed, silence_told = "", 0.0
    while time.time() < child.created_at / 1000 + spawn.relay_lifetime:
        await asyncio.sleep(spawn.relay_interval)
        now, words = time.monotonic(), one_line(outlet.allowance.last_words)
        if words and words != relayed:
            await tell(f"{run}:{now}", plain("…" * (len(words) > EXCERPT) + words[-EXCERPT:]))
            relayed = words
        elif now - outlet.last_heard >= spawn.relay_silence and silence_told < outlet.last_heard:
            await tell(
                f"{run}:{now}", f"has been silent for {format_duration(spawn.relay_silence)}."
            )
            silence_told = now
    await tell(child.id, "is still working. Its progress is no longer shown; its result will be.")
