"""The gateway's protocol, frame by frame."""

import time

import aiohttp
import pytest

INTENTS = 33281  # guilds, guild messages and message content
WITHOUT_CONTENT = 513


class Socket:
    def __init__(self, socket):
        self.socket, self.seq, self.session_id = socket, 0, None

    async def next(self):
        """A frame, or the close code."""
        packet = await self.socket.receive(timeout=5)
        if packet.type is aiohttp.WSMsgType.CLOSE:
            return packet.data
        frame = packet.json()
        self.seq = frame["s"] or self.seq
        return frame

    async def contents(self, count):
        return [(await self.next())["d"]["content"] for _ in range(count)]


@pytest.fixture
async def dial(discord, api):
    async def dial(op, **data):
        socket = Socket(await api.http.ws_connect(discord.gateway_url))
        assert (await socket.next())["op"] == 10
        await socket.socket.send_json({"op": op, "d": {"token": discord.token, **data}})
        return socket

    return dial


@pytest.fixture
def identify(dial):
    async def identify(intents=INTENTS, **data):
        socket = await dial(2, intents=intents, **data)
        socket.session_id = (await socket.next())["d"]["session_id"]
        assert (await socket.next())["t"] == "GUILD_CREATE"
        return socket

    return identify


async def test_wrong_token(dial):
    assert await (await dial(2, token="wrong", intents=INTENTS)).next() == 4004


async def test_message_content_switch(discord, api, dial, identify):
    assert (await api.ok("GET", "/applications/@me"))["flags"] == 1 << 19
    discord.bot.message_content = False
    assert (await api.ok("GET", "/applications/@me"))["flags"] == 0
    assert await (await dial(2, intents=INTENTS)).next() == 4014

    socket, mention = await identify(WITHOUT_CONTENT), f"<@{discord.bot_id}>"
    discord.say(discord.channel_id, "private")
    discord.say(discord.channel_id, mention)
    assert await socket.contents(2) == ["", mention]


async def test_overspending_identifies_resets_the_token(discord, api, dial, identify):
    discord.bot.identifies_left = 1
    await identify()
    assert (await api.ok("GET", "/gateway/bot"))["session_start_limit"]["remaining"] == 0
    assert await (await dial(2, intents=INTENTS)).next() == 4004
    assert await api.refused("GET", "/gateway/bot") == (401, 0)


async def test_resume_replays_until_the_session_is_invalidated(discord, dial, identify):
    first = await identify()
    discord.break_gateway()
    assert await first.next() == 4000
    discord.say(discord.channel_id, "missed")

    second = await dial(6, session_id=first.session_id, seq=first.seq)
    assert await second.contents(1) == ["missed"]
    assert (await second.next())["t"] == "RESUMED"

    discord.invalidate_sessions()
    assert (await second.next())["op"] == 9
    third = await dial(6, session_id=first.session_id, seq=second.seq)
    assert (await third.next())["op"] == 9


async def test_every_session_gets_dropped_doubled_and_hidden_events_alike(discord, identify):
    hidden = discord.add_channel("hidden")["id"]
    discord.deny(hidden, "view_channel")
    sockets = [await identify(), await identify(), await identify(token=discord.add_bot("b").token)]
    assert discord.connections == 2
    discord.faults.inject("drop_event", "MESSAGE_CREATE", text="lost")
    discord.faults.inject("double_event", "MESSAGE_CREATE", text="twice")
    discord.say(hidden, "unseen")
    for text in ("lost", "twice", "once"):
        discord.say(discord.channel_id, text)
    for socket in sockets:
        assert await socket.contents(3) == ["twice", "twice", "once"]


async def test_refused_connections(discord, identify):
    discord.faults.refuse_gateway = True
    with pytest.raises(aiohttp.WSServerHandshakeError):
        await identify()
    discord.faults.clear()
    socket = await identify()
    await socket.socket.close()
    await discord.until(lambda: not discord.connected)


async def test_a_heartbeat_is_answered_no_sooner_than_over_a_network(identify):
    socket = await identify()
    sent = time.monotonic()
    await socket.socket.send_json({"op": 1, "d": socket.seq})
    assert (await socket.next())["op"] == 11
    assert time.monotonic() - sent > 0.02
