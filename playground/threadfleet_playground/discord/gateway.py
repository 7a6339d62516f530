"""The gateway: sessions, intents, and replay after a RESUME.

Frames are plain JSON text, which clients accept even when they asked for compression.
"""

import asyncio
import contextlib
import secrets
import time
from collections import deque
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

import orjson
from aiohttp import WSMsgType, web

from . import channels, messages, objects, permissions
from .calls import Call
from .faults import Faults
from .objects import GUILD_ID, Json
from .permissions import Permission
from .state import Bot, Event, State

GUILDS, GUILD_MESSAGES, REACTIONS, MESSAGE_CONTENT = 1 << 0, 1 << 9, 1 << 10, 1 << 15
MEMBERS_AND_PRESENCES = 1 << 1 | 1 << 8  # privileged, and never granted here
INTENT_OF_EVENT = {
    "INTERACTION_CREATE": 0,
    "GUILD_ROLE_CREATE": GUILDS,
    **dict.fromkeys(("CHANNEL_CREATE", "CHANNEL_UPDATE", "CHANNEL_DELETE"), GUILDS),
    **dict.fromkeys(("THREAD_CREATE", "THREAD_UPDATE", "THREAD_DELETE"), GUILDS),
    **dict.fromkeys(("MESSAGE_CREATE", "MESSAGE_UPDATE", "MESSAGE_DELETE"), GUILD_MESSAGES),
    **dict.fromkeys(("MESSAGE_REACTION_ADD", "MESSAGE_REACTION_REMOVE"), REACTIONS),
}
REPLAY_LIMIT = 10_000
# discord.py notes a heartbeat's time after sending it, and takes a quicker answer for a late one.
ROUND_TRIP_S = 0.05
DISPATCH, HEARTBEAT, IDENTIFY, RESUME, INVALID_SESSION, HELLO, HEARTBEAT_ACK = 0, 1, 2, 6, 9, 10, 11
_OPCODE_NAMES = {HEARTBEAT: "heartbeat", IDENTIFY: "identify", RESUME: "resume"}


class Close(IntEnum):
    UNKNOWN_ERROR = 4000
    DECODE_ERROR = 4002
    AUTHENTICATION_FAILED = 4004
    DISALLOWED_INTENTS = 4014


Outbox = asyncio.Queue[bytes | Close]


def _frame(op: int, data: Any = None, name: str | None = None, seq: int | None = None) -> bytes:
    return orjson.dumps({"op": op, "d": data, "t": name, "s": seq})


@dataclass
class Session:
    bot: Bot
    intents: int
    outbox: Outbox | None
    id: str = field(default_factory=lambda: secrets.token_hex(16))
    seq: int = 0
    recent: deque[bytes] = field(default_factory=lambda: deque(maxlen=REPLAY_LIMIT))
    left_at: float = 0

    def dispatch(self, name: str, data: Json) -> None:
        self.seq += 1
        self.recent.append(_frame(DISPATCH, data, name, self.seq))
        if self.outbox:
            self.outbox.put_nowait(self.recent[-1])

    def detach(self, last_word: bytes | Close | None = None) -> None:
        if self.outbox:
            if last_word:
                self.outbox.put_nowait(last_word)
            self.outbox, self.left_at = None, time.monotonic()


class Gateway:
    def __init__(self, state: State, faults: Faults, calls: list[Call]) -> None:
        self._state = state
        self._faults = faults
        self._calls = calls
        self._sessions: dict[str, Session] = {}
        self._outboxes: set[Outbox] = set()
        self._silenced: set[Outbox] = set()
        state.listeners.append(self._deliver)

    def connections(self, bot: Bot) -> int:
        return sum(s.bot is bot and s.outbox is not None for s in self._sessions.values())

    def break_sockets(self) -> None:
        for session in self._sessions.values():
            session.detach()
        for outbox in self._outboxes:
            outbox.put_nowait(Close.UNKNOWN_ERROR)
        self._state.changed()

    def silence_sockets(self) -> None:
        self._silenced = set(self._outboxes)
        for session in self._sessions.values():
            session.detach()

    def invalidate_sessions(self) -> None:
        for session in self._sessions.values():
            session.detach(_frame(INVALID_SESSION, False))
        self._sessions.clear()
        self._state.changed()

    async def serve(self, request: web.Request) -> web.WebSocketResponse:
        if self._faults.refuse_gateway or self._faults.outage:
            self._calls.append(Call("WS", "/", "connect", status=503, fault="refused"))
            self._state.changed()
            raise web.HTTPServiceUnavailable
        socket = web.WebSocketResponse(compress=False, timeout=1)
        await socket.prepare(request)
        outbox: Outbox = asyncio.Queue()
        self._outboxes.add(outbox)
        interval_ms = int(self._state.rules.heartbeat_interval_s * 1000)
        outbox.put_nowait(_frame(HELLO, {"heartbeat_interval": interval_ms}))
        writer = asyncio.create_task(self._write(socket, outbox))
        said_goodbye = False
        try:
            while (packet := await socket.receive()).type in (WSMsgType.TEXT, WSMsgType.BINARY):
                self._receive(packet.data, outbox)
                self._state.changed()
            said_goodbye = packet.type is WSMsgType.CLOSE and packet.data in (1000, 1001)
            if packet.type is WSMsgType.CLOSING:
                await writer  # it is closing the socket, and must get its code out
        finally:
            writer.cancel()
            self._outboxes.remove(outbox)
            for session in [s for s in self._sessions.values() if s.outbox is outbox]:
                session.detach()
                if said_goodbye:
                    del self._sessions[session.id]
            self._state.changed()
        return socket

    @staticmethod
    async def _write(socket: web.WebSocketResponse, outbox: Outbox) -> None:
        with contextlib.suppress(ConnectionError):
            while isinstance(item := await outbox.get(), bytes):
                await socket.send_frame(item, WSMsgType.TEXT)
            await socket.close(code=item)

    def _receive(self, packet: str | bytes, outbox: Outbox) -> None:
        try:
            frame = orjson.loads(packet)
            op, data = frame["op"], frame.get("d")
            token = data["token"].removeprefix("Bot ") if op in (IDENTIFY, RESUME) else None
        except (ValueError, LookupError, TypeError):
            outbox.put_nowait(Close.DECODE_ERROR)
            return
        call = Call("WS", "/", _OPCODE_NAMES.get(op, f"op{op}"), body=data)
        self._calls.append(call)
        if op == HEARTBEAT and outbox not in self._silenced:
            loop = asyncio.get_running_loop()
            loop.call_later(ROUND_TRIP_S, outbox.put_nowait, _frame(HEARTBEAT_ACK))
        if token is None:
            return
        if not (bot := self._state.bot_with(token)):
            outbox.put_nowait(Close.AUTHENTICATION_FAILED)
            return
        call.bot_id = bot.id
        if op == IDENTIFY:
            self._identify(bot, data.get("intents", 0), outbox)
        else:
            self._resume(bot, data.get("session_id"), data.get("seq") or 0, outbox)

    def _identify(self, bot: Bot, intents: int, outbox: Outbox) -> None:
        if bot.identifies_left <= 0:
            bot.token = secrets.token_hex(32)  # Discord resets the token of a bot that overspends
            outbox.put_nowait(Close.AUTHENTICATION_FAILED)
            return
        bot.identifies_left -= 1
        if intents & (MEMBERS_AND_PRESENCES | (0 if bot.message_content else MESSAGE_CONTENT)):
            outbox.put_nowait(Close.DISALLOWED_INTENTS)
            return
        state, session = self._state, Session(bot, intents, outbox)
        self._sessions[session.id] = session
        ready = {
            "v": 10,
            "user": bot.user,
            "guilds": [{"id": GUILD_ID, "unavailable": True}],
            "session_id": session.id,
            "resume_gateway_url": state.gateway_url,
            "application": {"id": bot.id, "flags": bot.flags},
        }
        session.dispatch("READY", ready)
        contents = {
            "unavailable": False,
            "member_count": len(state.members),
            "members": [state.members[bot.id]],
            "channels": channels.top_level(state),
            "threads": channels.active_threads(state, bot.id),
        }
        if intents & GUILDS:
            session.dispatch("GUILD_CREATE", state.guild() | contents)

    def _resume(self, bot: Bot, session_id: str, seq: int, outbox: Outbox) -> None:
        self._expire_sessions()
        session = self._sessions.get(session_id)
        if not session or session.bot is not bot or not 0 <= session.seq - seq <= REPLAY_LIMIT:
            outbox.put_nowait(_frame(INVALID_SESSION, False))
            return
        session.detach(Close.UNKNOWN_ERROR)
        session.outbox = outbox
        for frame in list(session.recent)[len(session.recent) - (session.seq - seq) :]:
            outbox.put_nowait(frame)
        session.dispatch("RESUMED", {})

    def _expire_sessions(self) -> None:
        oldest = time.monotonic() - self._state.rules.resume_window_s
        self._sessions = {k: s for k, s in self._sessions.items() if s.outbox or s.left_at > oldest}

    def _deliver(self, event: Event) -> None:
        self._expire_sessions()
        audience = [session for session in self._sessions.values() if self._hears(session, event)]
        if not audience:
            return
        is_message = event.name in ("MESSAGE_CREATE", "MESSAGE_UPDATE")
        text = objects.text_of(event.data) if is_message else ""
        fault = self._faults.draw(
            event.name, event.channel_id or event.data.get("channel_id"), text
        )
        copies = {"drop_event": 0, "double_event": 2}[fault.kind] if fault else 1
        for session in audience * copies:
            data = event.data
            if is_message:
                intent = bool(session.intents & MESSAGE_CONTENT)
                data = messages.seen_by(self._state, data, session.bot.id, content_intent=intent)
            session.dispatch(event.name, data)

    def _hears(self, session: Session, event: Event) -> bool:
        if INTENT_OF_EVENT[event.name] & ~session.intents:
            return False
        if event.channel_id:
            channel = self._state.channel(event.channel_id)
            return permissions.has(self._state, session.bot.id, channel, Permission.VIEW_CHANNEL)
        return event.bot is None or event.bot is session.bot
