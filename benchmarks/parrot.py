"""A backend with no process, so that a benchmark times the fleet alone. A prompt is its wait."""

import asyncio

from threadfleet_core.events import Done, TextDelta
from threadfleet_workers.backends.interface import Agent, Backend


class Parrot(Agent):
    def __init__(self, listener):
        self._listener = listener

    async def run_turn(self, run, prompt):
        """The last line is "SECONDS" or "SECONDS PIECES": that much text, over that long."""
        seconds, pieces = (*prompt.text.splitlines()[-1].split(), 1)[:2]
        for piece in range(int(pieces)):
            if float(seconds):
                await asyncio.sleep(float(seconds) / int(pieces))
            self._listener.emit(TextDelta(text=f"word{piece} "))
        return Done()

    async def cancel(self, run, reason):
        pass

    async def close(self):
        pass


class ParrotBackend(Backend):
    async def ensure_session(self, launch, listener):
        return Parrot(listener)
