"""What archiving or deleting a conversation does to its session."""

from threadfleet_core.conversations import DISCORD, Conversation
from threadfleet_gateway.desk import Desk


async def on_archived(desk: Desk, thread: int) -> None:
    if desk.settings.bindings.on_archive == "close":
        await desk.store.bindings.close_session(desk.conversation(thread), "archived")
    else:
        await desk.store.bindings.suspend_session(desk.conversation(thread))


async def on_deleted(desk: Desk, channel: int) -> None:
    await desk.store.bindings.close_session(desk.conversation(channel), "deleted")


async def on_channel_deleted(desk: Desk, channel: int) -> None:
    """Its threads go with it, and Discord sends no word of them."""
    await on_deleted(desk, channel)
    async for binding in desk.store.bindings.of_account(DISCORD, desk.account):
        if binding.parent == str(channel):
            await on_deleted(desk, int(Conversation.parse(binding.conversation).id))
