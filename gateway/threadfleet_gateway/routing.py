"""What becomes of one message: a run, a new session, a refusal, or nothing."""

import time
from contextlib import suppress

import discord

from threadfleet_core.errors import Refusal
from threadfleet_core.policy import Person
from threadfleet_core.records import Prompt
from threadfleet_core.settings.places import ChannelSettings
from threadfleet_core.spawning import Wish, plan_session, plan_thread
from threadfleet_core.store.requests import Place, Request
from threadfleet_core.store.runs import Routed, message_idem
from threadfleet_core.store.sessions import NewThread
from threadfleet_gateway.desk import Desk
from threadfleet_gateway.prompts import check_prompt, is_aside, mentions_bot, read_prompt
from threadfleet_gateway.requirements import check_can_open_thread

_SPOKEN = (discord.MessageType.default, discord.MessageType.reply)
# Someone without access is told once in this long, so that they cannot make the bot flood.
OUTSIDER_QUIET = 3600


def is_from_person(message: discord.Message) -> bool:
    author_is_person = not (message.author.bot or message.author.system or message.webhook_id)
    return author_is_person and message.type in _SPOKEN and message.guild is not None


class Router:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._told: dict[str, float] = {}

    async def route(self, message: discord.Message) -> None:
        """Safe to repeat. If it raises, the message has to be routed again."""
        desk = self._desk
        is_mention = mentions_bot(message)
        if is_aside(message) and not is_mention:
            return
        person = await desk.author_of(message)
        origin = desk.conversation(message.channel.id)
        prompt, barred = read_prompt(message, origin), desk.policy.barred_projects(person)
        request = Request(prompt, person.id, origin, str(message.id), barred)
        refusal = self._reason_to_refuse(person, prompt)
        age = time.time() - message.created_at.timestamp()
        too_old = age > desk.settings.store.idempotency_ttl
        try:
            routed = await desk.store.runs.submit(request, refusal=refusal, too_old=too_old)
            is_called = is_mention or self._listens_in(origin.id)
            if routed is Routed.UNBOUND and (is_called or desk.settings.channels):
                await self._start_session(message, request, refusal, is_called)
        except Refusal as reason:
            if desk.policy.may_use(person) or self._should_tell(person):
                await self._reply(message, str(reason))
            await desk.store.runs.pass_message(origin, request.message)

    async def revise(self, message: discord.Message) -> None:
        """A waiting prompt follows its message. One that could not be sent as it now is, goes."""
        origin = self._desk.conversation(message.channel.id)
        prompt: Prompt | None = None
        with suppress(Refusal):
            check_prompt(edited := read_prompt(message, origin), self._desk.settings)
            prompt = None if is_aside(message) and not mentions_bot(message) else edited
        await self._desk.store.runs.revise(origin, str(message.id), prompt)

    def _listens_in(self, channel: str) -> bool:
        projects = self._desk.settings.projects.values()
        return any(each.listen == "all" and channel in each.channels for each in projects)

    async def _start_session(
        self, message: discord.Message, request: Request, refusal: str | None, is_called: bool
    ) -> None:
        desk = self._desk
        assert message.guild
        channel = desk.get_channel(message.channel.id) or await desk.in_time(
            desk.fetch_channel(message.channel.id)
        )
        at = desk.location(channel, message.guild.id)
        configured = desk.policy.configured_binding(at)
        if not (configured or is_called):
            return
        entry = configured or ChannelSettings()
        # Each thread under a configured channel has a session of its own, and labels are unique.
        is_inherited = entry is not desk.settings.channels.get(at.channel)
        wish = Wish(
            owner=request.requester,
            at=at,
            origin=request.origin,
            agent=entry.agent,
            mode=entry.mode,
            task=request.prompt.text,
            project=entry.project,
            cwd=entry.cwd,
            backend=entry.backend,
            label="" if is_inherited else entry.label,
        )
        try:
            if refusal:
                raise Refusal(refusal)
            session = plan_session(desk.settings, wish, has_prompt=True)
            where: Place | NewThread = Place(request.origin, request.message, at.parent)
            if not configured and isinstance(channel, discord.TextChannel):
                check_can_open_thread(channel.permissions_for(message.guild.me))
                task = request.prompt.text
                where = plan_thread(session, task, request.origin, on_message=request.message)
        except Refusal as reason:
            await desk.store.runs.submit(request, refusal=str(reason), wanted=True)
        else:
            idem = message_idem(request.origin, request.message)
            await desk.store.sessions.spawn(idem, session, where=where, request=request)

    def _reason_to_refuse(self, person: Person, prompt: Prompt) -> str | None:
        try:
            self._desk.policy.check_access(person)
            self._desk.policy.check_dispatch()
            check_prompt(prompt, self._desk.settings)
        except Refusal as reason:
            return str(reason)
        return None

    def _should_tell(self, outsider: Person) -> bool:
        now = time.monotonic()
        self._told = {who: at for who, at in self._told.items() if now - at < OUTSIDER_QUIET}
        return self._told.setdefault(outsider.id, now) == now

    async def _reply(self, message: discord.Message, text: str) -> None:
        try:
            await self._desk.in_time(message.reply(text, nonce=f"r{message.id}"))
        except discord.HTTPException as error:
            if error.status >= 500:  # anything else will never work, and must not block the rest
                raise
