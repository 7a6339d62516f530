import asyncio
import contextlib

import aiohttp
import discord as discordpy
import pytest
from yarl import URL

from tests.support.openapi import assert_conforms
from threadfleet_playground import chat
from threadfleet_playground.discord import FakeDiscord


@pytest.fixture
async def discord():
    fake = FakeDiscord()
    chat.mount(fake)
    async with fake:
        yield fake
    assert_conforms(fake.calls)


class Api:
    """Plain HTTP as the bot, with no retries."""

    def __init__(self, discord, http):
        self.discord, self.http = discord, http

    async def send(self, method, path, body=None, *, token=None, **query):
        headers = {"Authorization": f"Bot {token or self.discord.token}"}
        url = self.discord.api_url + path
        async with self.http.request(
            method, url, json=body, params=query, headers=headers
        ) as reply:
            return reply, await reply.json(content_type=None)

    async def ok(self, *args, **kwargs):
        reply, answer = await self.send(*args, **kwargs)
        assert reply.ok, answer
        return answer

    async def refused(self, *args, **kwargs):
        reply, answer = await self.send(*args, **kwargs)
        assert not reply.ok, answer
        return reply.status, answer["code"]

    async def post(self, channel_id, content="hello", **body):
        return await self.ok(
            "POST", f"/channels/{channel_id}/messages", {"content": content, **body}
        )


@pytest.fixture
async def api(discord):
    async with aiohttp.ClientSession() as http:
        yield Api(discord, http)


@pytest.fixture
async def connect(discord, monkeypatch):
    """Logs a discord.py client in, registers its commands, and waits until it is ready."""
    monkeypatch.setattr(discordpy.http.Route, "BASE", discord.api_url)
    gateway = discordpy.gateway.DiscordWebSocket
    monkeypatch.setattr(gateway, "DEFAULT_GATEWAY", URL(discord.gateway_url))
    running = []

    async def connect(client):
        await client.login(discord.token)
        await client.tree.sync()
        running.append((client, asyncio.create_task(client.connect())))
        await client.wait_until_ready()
        return client

    yield connect
    for client, task in running:
        await client.close()
        task.cancel()
        with contextlib.suppress(asyncio.CancelledError):
            await task
