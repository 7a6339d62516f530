"""People who keep several threads busy, whatever is going on."""

import asyncio
import itertools
import random
from collections import Counter
from contextlib import suppress

from tests.chaos.checker import CANNOT_RESUME, turns_shown

MOST_WAITING = 8


class Crowd:
    def __init__(self, fleet, seed=0, *, meddles=True, seconds=(0.01, 0.01, 0.01, 0.05, 0.1, 0.6)):
        """One that `meddles` also cancels turns and has the agent ask for permission."""
        self.posted = {}
        self.turns = 0
        self.endings = Counter()
        self._discord = fleet.discord
        self._random = random.Random(seed)
        self._names = (f"t{number}" for number in itertools.count())
        self._meddles, self._seconds = meddles, seconds

    def open_thread(self, prompt):
        """By a mention, since a command that finds no gateway is lost on any bot."""
        discord = self._discord
        thread = discord.say(discord.channel_id, f"<@{discord.bot_id}> {prompt}")["id"]
        self.posted[thread] = [prompt]
        self.turns += 1
        return thread

    def say(self, thread, prompt):
        self._discord.say(thread, prompt)
        self.posted[thread].append(prompt)
        self.turns += 1

    def unanswered(self, thread):
        texts = self._discord.bot_texts(thread) if thread in self._discord.channels else []
        return len(self.posted[thread]) - sum(bool(turn.ending) for turn in turns_shown(texts))

    async def talk(self, threads, is_over, *, turns_per_thread=60, patience=120):
        async def person():
            while not is_over():
                await self._converse(is_over, turns_per_thread, patience)

        await asyncio.gather(*(person() for _ in range(threads)))

    async def _converse(self, is_over, turns, patience):
        """A thread that stays silent is left for the checker to report."""
        thread = self.open_thread(self._prompt())
        with suppress(TimeoutError):
            await self._wait(thread, 0, patience)
            while len(self.posted[thread]) < turns and not is_over():
                if any(CANNOT_RESUME in text for text in self._discord.bot_texts(thread)[-3:]):
                    break  # Its first turn died with its disk. Starting fresh is for a person.
                self.say(thread, self._prompt())
                if self._meddles and self._random.random() < 0.02:
                    self._discord.run_command(thread, "acp cancel")
                await self._wait(thread, self._random.randrange(MOST_WAITING), patience)
            await self._wait(thread, 0, patience)
            self.endings.update(it.ending for it in turns_shown(self._discord.bot_texts(thread)))

    async def _wait(self, thread, most_unanswered, patience):
        async with asyncio.timeout(patience):
            for look in itertools.count():
                if self.unanswered(thread) <= most_unanswered:
                    return
                await asyncio.sleep(0.05)
                if look % 5 == 1:
                    self._allow(thread)

    def _allow(self, thread):
        for message in (
            self._discord.visible(thread)[-8:] if thread in self._discord.channels else ()
        ):
            if custom_id := self._discord.buttons(message["id"]).get("Allow"):
                self._discord.click(message["id"], custom_id)

    def _prompt(self):
        choose = self._random.choice
        words = choose((1, 1, 3, 3, 10, 10, 30, 30, 30, 300))
        count = f"count {next(self._names)} {words} {choose(self._seconds)}"
        before = choose(
            ["tool write; keep; ", "think hm; ", "ask make; " * self._meddles] + [""] * 6
        )
        return before + count
