"""What becomes of one message: a run, a new session, a refusal, or nothing."""

import re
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
from threadfleet_gateway.requirements import check_can_open_thread

# A path such as /etc/hosts has a second slash, and passes.
_LOOKS_LIKE_COMMAND = re.compile(r"/[a-z][\w-]*(\s|$)", re.IGNORECASE)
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
        person = await self._person(message)
        origin = desk.conversation(message.channel.id)
        text, is_mention = self._read(message)
        request = Request(Prompt(text=text), person.id, origin, str(message.id))
        refusal = self._reason_to_refuse(message, person, text)
        age = time.time() - message.created_at.timestamp()
        too_old = age > desk.settings.store.idempotency_ttl
        try:
            routed = await desk.store.runs.submit(request, refusal=refusal, too_old=too_old)
            if routed is Routed.UNBOUND and (is_mention or desk.settings.channels):
                await self._start_session(message, request, refusal, is_mention)
        except Refusal as reason:
            if desk.policy.may_use(person) or self._should_tell(person):
                await self._reply(message, str(reason))
            await desk.store.runs.pass_message(origin, request.message)

    async def _start_session(
        self, message: discord.Message, request: Request, refusal: str | None, is_mention: bool
    ) -> None:
        desk = self._desk
        assert message.guild
        channel = desk.get_channel(message.channel.id) or await desk.in_time(
            desk.fetch_channel(message.channel.id)
        )
        at = desk.location(channel, message.guild.id)
        configured = desk.policy.configured_binding(at)
        if not (configured or is_mention):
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

    def _read(self, message: discord.Message) -> tuple[str, bool]:
        """Its text, and whether it names the bot. Discord's picker also offers the bot's role."""
        assert self._desk.user
        role = message.guild and message.guild.self_role
        names = f"<@!?{self._desk.user.id}>" + (f"|<@&{role.id}>" if role else "")
        own, mentions = re.subn(names, "", message.content)
        forwarded = [snapshot.content for snapshot in message.message_snapshots]
        return "\n\n".join([own, *forwarded]).strip(), mentions > 0

    def _reason_to_refuse(self, message: discord.Message, person: Person, text: str) -> str | None:
        try:
            self._desk.policy.check_access(person)
            self._desk.policy.check_dispatch()
        except Refusal as reason:
            return str(reason)
        if _LOOKS_LIKE_COMMAND.match(text):
            return (
                "That looks like a command, so it was not sent to the agent. Pick it from the menu "
                "that opens when you type `/`, or put it in backticks to send it as text."
            )
        if message.attachments:
            return (
                "Attachments do not reach the agent, so this was not sent. Paste the text instead."
            )
        return None if text else "That message has no text for the agent."

    async def _person(self, message: discord.Message) -> Person:
        """A message from history comes without its author's roles."""
        desk, author = self._desk, message.author
        access = desk.settings.access
        if (
            message.guild
            and isinstance(author, discord.User)
            and (access.roles or access.admin_roles)
        ):
            with suppress(discord.NotFound):
                author = await desk.in_time(message.guild.fetch_member(author.id))
        return desk.person(author)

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
