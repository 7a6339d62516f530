"""Makes one message look like its post: created exactly once, then edited."""

import hashlib
from contextlib import suppress

from threadfleet_core.conversations import Conversation
from threadfleet_core.events import Repair
from threadfleet_core.store.deliveries import Priority
from threadfleet_projector.courier import Courier, Later, Rejected
from threadfleet_projector.discord_api import ErrorCode, Request, Unanswered
from threadfleet_projector.ledger import Intent, Sent, VoiceName, digest
from threadfleet_projector.rendering import Body, Post
from threadfleet_projector.rendering.posts import MAX_CONTENT
from threadfleet_projector.voices import BotVoice, ForumVoice, Voice, WebhookVoice
from threadfleet_projector.webhooks import NoWebhook, Webhooks

_NO_FILES = "\n-# ⚠ Its file is missing: the bot may not attach files here."
_GONE = (ErrorCode.UNKNOWN_MESSAGE, ErrorCode.UNKNOWN_WEBHOOK, ErrorCode.WRONG_WEBHOOK_TOKEN)


class Writer:
    def __init__(self, courier: Courier, webhooks: Webhooks) -> None:
        self.last_write: tuple[str, Repair] | None = None
        """Where we last wrote, and what to ask for should our claim turn out to have ended."""
        self._courier, self._ledger, self._claim = courier, courier.ledger, courier.claim
        self._webhooks = webhooks

    async def write(self, post: Post, priority: Priority, voice: VoiceName | None = None) -> None:
        """One step: a create that was in doubt may leave newer text for the next."""
        ledger = self._ledger
        ledger.in_flight = post.key
        try:
            if post.key not in ledger.sent:
                await self._create(post, priority, voice)
            elif ledger.sent[post.key].digest != digest(post.body):
                await self._edit(post, priority)
        except NoWebhook:
            self._start_over(post)
        except Rejected as rejection:
            if rejection.code not in _GONE:
                raise
            self._webhooks.forget(Conversation.parse(post.to))
            self._start_over(post)
        else:
            if ledger.sent[post.key].digest == digest(post.body):
                ledger.close(post)
        finally:
            ledger.in_flight = ""

    def lose_track(self, key: str, *, taken_over: bool = False) -> None:
        """An edit that may yet land is written over, once it has had time to."""
        rewrite_at = None
        if sent := self._ledger.sent.get(key):
            sent.digest = ""
            rewrite_at = self._claim.now() + self._courier.settings.discord.nonce_window
        self._ledger.contest(key, rewrite_at, taken_over=taken_over)

    async def delete_stray(self, message: str) -> None:
        stray = self._ledger.strays[message]
        with suppress(Rejected, NoWebhook):
            await self._voice(stray.voice, stray.to).delete(message)
        del self._ledger.strays[message]

    def _start_over(self, post: Post) -> None:
        """Its message is gone or out of reach. What it has yet to say goes into a new one."""
        self._settle(post.to, None)
        self._ledger.sent.pop(post.key, None)
        self._ledger.remade[post.key] = self._ledger.remade.get(post.key, 0) + 1
        if self._ledger.is_rewrite(post):
            self._ledger.close(post)

    async def _create(self, post: Post, priority: Priority, name: VoiceName | None) -> None:
        ledger, now = self._ledger, self._claim.now()
        in_doubt = ledger.intent is not None
        name = ledger.intent.voice if ledger.intent else name or await self._choose_voice(post)
        intent = ledger.intent = ledger.intent or Intent(post=post, voice=name, since=now)
        voice, message = self._voice(name, post.to), None
        window = self._courier.settings.discord.nonce_window if voice.deduplicates else 0
        try:
            if in_doubt and now - intent.since >= window:
                message = await voice.find(intent.since)
            message = message or await self._post(voice, intent.post, priority)
        except (Later, Rejected, Unanswered) as failure:
            may_have_posted = isinstance(failure, Unanswered) and not failure.never_sent
            # Discord would have answered a repeat with the first message, not judged it anew.
            is_bad = isinstance(failure, Rejected) and not failure.is_denial
            if is_bad or not (in_doubt or may_have_posted):
                self._settle(post.to, None)
            raise
        ledger.sent[post.key] = Sent(id=message, voice=name, digest=digest(intent.post.body))
        self._settle(post.to, message)
        self._wrote(post, message)

    async def _post(self, voice: Voice, post: Post, priority: Priority) -> str:
        seed = f"{self._claim.session} {post.key} {self._ledger.remade.get(post.key, 0)}"
        nonce = hashlib.sha256(seed.encode()).hexdigest()[:25]
        try:
            return await voice.create(post.body, nonce, priority)
        except Rejected as rejection:
            if not (rejection.is_denial and post.body.files):
                raise
        content = post.body.content[: MAX_CONTENT - len(_NO_FILES)] + _NO_FILES
        return await voice.create(Body(content=content), nonce, priority)

    async def _edit(self, post: Post, priority: Priority) -> None:
        sent = self._ledger.sent[post.key]
        voice, to = self._voice(sent.voice, post.to), Conversation.parse(post.to)
        try:
            try:
                await voice.edit(sent.id, post.body, priority)
            except Rejected as rejection:
                if rejection.code != ErrorCode.THREAD_ARCHIVED:
                    raise
                reopening = Request("PATCH", f"/channels/{to.id}", {"archived": False})
                await self._courier.send(to, reopening)
                await voice.edit(sent.id, post.body, "urgent")
        except Unanswered as failure:
            if not failure.never_sent:
                self.lose_track(post.key)
                self.last_write = post.to, Repair(key=post.key, message_id=sent.id)
            raise
        sent.digest = digest(post.body)
        self._wrote(post, sent.id)

    async def _choose_voice(self, post: Post) -> VoiceName:
        if not post.from_agent or self._courier.settings.stream.identity == "bot":
            return "bot"
        try:
            await self._webhooks.of(Conversation.parse(post.to), self._courier)
        except NoWebhook:
            return "bot"
        return "webhook"

    def _voice(self, name: VoiceName, to: str) -> Voice:
        conversation, opening = Conversation.parse(to), self._ledger.opening
        if name == "webhook":
            return WebhookVoice(self._courier, conversation, self._webhooks)
        if name == "forum" and opening:
            return ForumVoice(self._courier, conversation, opening.request.name)
        return BotVoice(self._courier, conversation)

    def _settle(self, to: str, message: str | None) -> None:
        self._ledger.intent = None
        self._claim.note_settled(Conversation.parse(to), message)

    def _wrote(self, post: Post, message: str) -> None:
        self.last_write = post.to, Repair(key=post.key, message_id=message)
        pause = 0 if post.final else self._courier.settings.stream.coalesce
        self._ledger.quiet_until = self._claim.now() + pause
