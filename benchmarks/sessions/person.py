"""Someone in a conversation. What they do is timed, and fails unless it has its effect."""

from benchmarks.sessions.sheet import Row
from tests.support.fleet import PATIENCE
from tests.support.waiting import until
from threadfleet_core.buttons import Button

DONE, GREETING = "✓ Done", "is here"


class Person:
    def __init__(self, fleet, sheet, channel):
        self.fleet, self.sheet, self.channel = fleet, sheet, channel
        self._discord = fleet.discord

    @property
    def session(self):
        return self.fleet.session_of(self.channel)

    def at(self, channel):
        return Person(self.fleet, self.sheet, channel)

    async def with_session(self, **options):
        """The same person in a thread of their own, whose agent has answered once."""
        there = self.at(self._discord.add_thread(self.channel, "busy")["id"])
        await self.fleet.command(there.channel, "acp spawn", task="say hi", **options)
        await self.fleet.sees(there.channel, DONE)
        await there.settled()
        return there

    async def say(self, text, shows=DONE):
        """Not timed."""
        shown = self.expect(shows)
        self._discord.say(self.channel, text)
        await shown()

    async def settled(self):
        """Until the last action costs nothing more."""
        fleet = self.fleet
        await until(
            lambda: "run" not in fleet.record(self.session) and fleet.is_saved(self.channel)
        )
        await until(lambda: not fleet.redis.client.exists("tf:delivering"))

    def expect(self, text, *, in_new_thread=False):
        """Returns a wait for the bot to show that from now on, which gives the place."""
        discord, revisions = self._discord, self._discord.state.revisions
        known, newest = len(revisions[self.channel]), next(reversed(discord.channels))

        def find():
            channel, first = self.channel, known
            if in_new_thread:
                channel, first = next(reversed(discord.channels)), 0
                if channel == newest:
                    return None
            return any(text in it.text for it in revisions[channel][first:]) and channel

        return lambda: discord.until(find, PATIENCE)

    async def message(self, text, variant, shows=DONE, **where):
        shown = self.expect(shows, **where)
        with self.sheet.timing(Row("Messages, to the result", "message", variant)):
            self._discord.say(self.channel, text)
            return await shown()

    async def command(self, line, answer, *, shows="", in_new_thread=False, **options):
        """The reply must contain `answer`. Returns the conversation that `shows` its result."""
        row = Row("Commands, to the reply", f"/{line}", " ".join(f"{it}:" for it in options))
        result = row._replace(group="Commands, to the result")
        shown = self.expect(shows, in_new_thread=in_new_thread)
        with self.sheet.timing(result if shows else row) as lap:
            reply = await self.fleet.command(self.channel, line, **options)
            assert answer in reply, f"{row}: {reply}"
            if not shows:
                return None
            lap(row)
            return await shown()

    async def complete(self, line, option, typed="", /, **others):
        with self.sheet.timing(Row("Autocomplete", f"/{line} {option}:", typed)):
            asked = self._discord.autocomplete(self.channel, line, option, typed, others)
            await self._discord.until(lambda: asked.acked_at)
        assert asked.choices, f"/{line} suggests no {option}"

    async def press(self, label, shows=""):
        message, custom_id = await self.fleet.button(self.channel, label)
        return await self.use(
            custom_id, label, lambda: self._discord.click(message, custom_id), shows
        )

    async def use(self, custom_id, variant, act, shows):
        """A button, menu or form, which gets an answer in words only if it is refused."""
        row = Row("Buttons and forms, to the reply", Button.parse(custom_id).action, f"({variant})")
        result, shown = row._replace(group="Buttons and forms, to the result"), self.expect(shows)
        with self.sheet.timing(result if shows else row) as lap:
            interaction = act()
            await self._discord.until(lambda: interaction.acked_at)
            if shows:
                lap(row)
                await shown()
        assert not (refusal := self._discord.answer_to(interaction)), f"{row}: {refusal}"
        return interaction
