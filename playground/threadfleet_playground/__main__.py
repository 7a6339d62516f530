"""Serves the loopback Discord and its chat page until it is told to stop."""

import asyncio
import os
import signal

import click

from . import TOKEN, chat
from .discord import FakeDiscord


@click.command(help="Serve a local Discord, with a chat page at /chat.")
@click.option("--port", type=click.IntRange(0, 65535), default=9000, show_default=True)
def main(port: int) -> None:
    asyncio.run(serve(port, os.environ.get("DISCORD_TOKEN") or TOKEN))


async def serve(port: int, token: str) -> None:
    stopping = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)
    discord = FakeDiscord(port, token=token)
    chat.mount(discord)
    try:
        await discord.start()
    except OSError as error:
        reason = os.strerror(error.errno or 0)
        message = f"Cannot listen on port {port}: {reason}. Choose another with --port."
        raise click.ClickException(message) from None
    click.echo(f"Chat at {discord.origin}/chat")
    click.echo(f"DISCORD_API_URL={discord.api_url} DISCORD_GATEWAY_URL={discord.gateway_url}")
    if token == TOKEN:  # any other may be a real one
        click.echo(f"DISCORD_TOKEN={token}")
    await stopping.wait()
    await discord.stop()


if __name__ == "__main__":
    main()
