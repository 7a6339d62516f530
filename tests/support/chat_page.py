"""Drives the playground's chat page in headless Chromium, as a person would.

async with open_chat(discord.origin) as chat:
    await chat.command("acp spawn", agent="demo")
    await chat.open_thread()
    await chat.send("write notes.txt: hello")
    await chat.click("Allow")
    await chat.sees("Wrote")
"""

import shutil
from contextlib import asynccontextmanager

from playwright.async_api import async_playwright, expect

TIMEOUT_MS = 20_000


class ChatPage:
    def __init__(self, page):
        self.page = page
        self.input = page.get_by_role("textbox", name="Message")
        self.messages = page.locator("article")
        self.suggestions = page.locator("#suggestions [role=option]")
        self.error = page.get_by_role("alert")

    async def send(self, text, *, files=()):
        if files:
            await self.page.get_by_label("Attach files").set_input_files(files)
        await self.input.fill(text)
        await self.input.press("Enter")

    async def command(self, line, **options):
        """Run a slash command, once the bot is online and has registered it."""
        await self.page.locator("#status.online").wait_for()
        await self.input.fill(f"/{line}"[:-1])
        await self.suggestions.get_by_text(f"/{line}", exact=True).wait_for()
        await self.send(" ".join([f"/{line}", *(f"{k}:{v}" for k, v in options.items())]))

    async def sees(self, text):
        """Wait for a message that contains `text`, and return the latest such one."""
        message = self.messages.filter(has=self.page.locator(".body", has_text=text)).last
        await message.wait_for()
        return message

    async def click(self, label):
        button = self.page.get_by_role("button", name=label, exact=True, disabled=False)
        await button.last.click()

    async def choose(self, label):
        menus = self.page.locator("article select:enabled", has_text=label)
        await menus.last.select_option(label=label)

    async def open_thread(self, name=""):
        """Open the newest thread whose name contains `name`."""
        await self._open(self.page.locator("nav .thread", has_text=name).last)

    async def open_channel(self, name="general"):
        await self._open(self.page.locator("nav .channel", has_text=name))

    async def screenshot(self, path):
        await self.page.mouse.move(0, 0)
        await self.page.screenshot(path=path)

    async def _open(self, link):
        channel_id = (await link.get_attribute("href")).removeprefix("#")
        await self.page.locator(f"nav a[href='#{channel_id}']").click()
        body = self.page.locator("body")
        await expect(body).to_have_attribute("data-channel", channel_id, timeout=TIMEOUT_MS)


@asynccontextmanager
async def open_chat(origin, *, width=1100, height=720, scale=1):
    """Fails on leaving if a script on the page raised."""
    async with async_playwright() as playwright:
        # With no chromium on PATH this is None, and Playwright uses its own.
        browser = await playwright.chromium.launch(executable_path=shutil.which("chromium"))
        viewport = {"width": width, "height": height}
        page = await browser.new_page(viewport=viewport, device_scale_factor=scale)
        page.set_default_timeout(TIMEOUT_MS)
        raised = []
        page.on("pageerror", lambda error: raised.append(error))
        await page.goto(f"{origin}/chat")
        await page.locator("body[data-channel]").wait_for()
        yield ChatPage(page)
        await browser.close()
    assert not raised, raised
