"""The page in a real browser. Starting one is slow, so each test is a whole visit."""

import pytest
from playwright.async_api import expect

from tests.playground.tiny_bot import TinyBot
from tests.support.chat_page import open_chat


@pytest.fixture
async def chat(discord):
    async with open_chat(discord.origin) as page:
        yield page


async def test_commands_and_controls(discord, connect, chat):
    await expect(chat.page.locator("#status")).to_have_text("Threadfleet is offline")
    await connect(TinyBot())

    await chat.input.fill("/ord")
    for offered in (["/shop order"], ["fruit:", "count:", "size:", "gift:", "to:"]):
        await expect(chat.suggestions.locator("strong")).to_have_text(offered)
        await chat.input.press("Tab")
    await chat.input.press_sequentially("ap")
    await expect(chat.suggestions).to_have_text(["Apple", "Apricot"])
    for key in ("ArrowUp", "Enter"):
        await chat.input.press(key)
    await chat.input.press_sequentially("count:2 gift:true to:@you\n")
    answer = await chat.sees("2 small apricot, gift True, to you")
    await expect(answer).to_contain_text("Only you can see this")

    await chat.command("shop order", fruit="fig", count="many")
    await expect(chat.error).to_have_text("count takes int, not 'many'")
    await expect(chat.input).to_have_value("/shop order fruit:fig count:many")

    await chat.command("shop controls")
    await chat.choose("banana")
    await chat.sees("picked banana")
    await chat.click("Comment")
    await chat.page.get_by_label("Your note").fill("ripe")
    await chat.click("Submit")
    await chat.sees("noted: ripe")
    await chat.click("Approve")
    await expect((await chat.sees("approved by you")).locator(".row button")).to_have_count(0)

    discord.rules.ack_deadline_s = 0.05
    discord.faults.inject("drop_event", "INTERACTION_CREATE")
    await chat.command("shop controls")
    await expect(chat.error).to_have_text("The application did not respond.")


async def test_a_conversation_in_a_thread(discord, api, connect, chat, tmp_path):
    await connect(TinyBot())
    await chat.command("shop thread", name="Plans: part 2")
    await chat.open_thread("Plans: part 2")
    await chat.sees("Ready")
    [thread] = discord.threads()

    (menu := tmp_path / "menu.txt").write_text("soup")
    await chat.send("hello @Threadfleet", files=[menu])
    echo = await chat.sees("echo: hello @Threadfleet")
    async with chat.page.expect_download() as download:
        await echo.get_by_role("link", name="loud-menu.txt").click()
    assert (await (await download.value).path()).read_text() == "SOUP"

    await echo.get_by_role("button", name="Reply").click()
    await chat.send("thanks")
    await chat.sees("echo: thanks")
    _, asked, answered, thanks, _ = discord.visible(thread["id"])
    assert [user["id"] for user in asked["mentions"]] == [discord.bot_id]
    assert thanks["message_reference"]["message_id"] == answered["id"]
    await chat.click("Edit")
    await chat.send("many thanks")
    await chat.sees("many thanks")
    await chat.click("Delete")
    await discord.until(lambda: thanks["id"] not in discord.messages)

    await api.ok("POST", f"/channels/{thread['id']}/typing")
    await expect(chat.page.locator("#typing")).to_have_text("Threadfleet is typing…")
    live = await api.post(thread["id"], "Half")
    await chat.sees("Half")
    await expect(chat.page.locator("#typing")).to_be_empty()
    await api.ok("PATCH", f"/channels/{thread['id']}/messages/{live['id']}", {"content": "Whole"})
    await expect(chat.messages.last.locator(".text")).to_have_text("Whole")

    discord.delete_thread(thread["id"])
    await expect(chat.page.locator("#title")).to_have_text("# general")


MARKDOWN = [
    ("**bold *and* more**", "strong em", "and"),
    ("before\n-# small `print`", ".subtext code", "print"),
    ("```diff\n-old\n+new **raw**\n```", "pre .added", "+new **raw**"),
    ("text ```inline fence``` after", "pre", "inline fence"),
    ("## Title\n- one\n- two", "h4", "Title"),
    ("- item\n\n> quoted\nplain", "blockquote", "quoted"),
    ("```never closed", "span:not(:has(*))", "```never closed"),
    ("[docs](https://example.com/a_b_c)", "a[href='https://example.com/a_b_c']", "docs"),
    ("``a ` b``", "code", "a ` b"),
    (
        r"\*not\* snake_case_name 2 * 3 * 4 🙂",
        "span:not(:has(*))",
        "*not* snake_case_name 2 * 3 * 4 🙂",
    ),
]
HOSTILE = "<img src=x onerror=alert(1)> <b>b</b> [x](javascript:alert(1)) &amp;"


async def test_markdown_is_drawn_and_text_stays_text(discord, api, chat):
    for number, (source, selector, text) in enumerate(MARKDOWN):
        discord.say(discord.channel_id, source)
        await expect(chat.messages.nth(number).locator(f".text {selector}")).to_have_text(text)

    thread = discord.add_thread(discord.channel_id, HOSTILE)
    button = {"type": 2, "style": 1, "label": HOSTILE, "custom_id": "x"}
    script_link = {"type": 2, "style": 5, "label": "link", "url": "javascript:alert(1)"}
    row = {"type": 1, "components": [button, script_link]}
    await api.post(thread["id"], HOSTILE, embeds=[{"title": HOSTILE}], components=[row])
    discord.say_as_webhook(thread["id"], "last", name=HOSTILE)
    await chat.open_thread(HOSTILE)
    await chat.sees("last")
    await expect(chat.messages.first.locator(".text")).to_have_text(HOSTILE)
    await expect(chat.page.locator("img, b, a[href^=javascript]")).to_have_count(0)
