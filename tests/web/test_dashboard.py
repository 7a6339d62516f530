import shutil

import pytest
from playwright.async_api import async_playwright, expect

from tests.store.bench import text
from tests.web.site import TOKEN, add_sessions
from threadfleet_core.events import TextDelta

MARKUP = "<img src=x><b>bold</b>"
WAIT = {"timeout": 15_000}


@pytest.fixture
async def page(site):
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = await browser.new_page(http_credentials={"username": "", "password": TOKEN})
        raised = []
        page.on("pageerror", lambda error: raised.append(error))
        await page.goto(site.origin)
        yield page
        await browser.close()
    assert not raised


async def test_the_page_follows_a_fleet_from_empty_to_1000_sessions(site, page):
    async def sees(selector, words):
        await expect(page.locator(selector)).to_contain_text(words, **WAIT)

    await sees("#status", "No worker is running.")
    await sees("#sessions", "None yet")

    await add_sessions(site.bench, 999)
    session, lease, run = await site.bench.running(label=MARKUP)
    await sees("#range", "of 1,000")
    await sees("#workers", "1 of 10")
    await expect(page.locator("#sessions tr")).to_have_count(20)
    await page.get_by_role("button", name="Older").click()
    await sees("#range", "21")

    await page.get_by_role("searchbox").fill("<IMG")
    await page.get_by_role("link", name=session).click()
    await sees("#timeline", "run started")
    await lease.append(run, [text(MARKUP[:12]), text(MARKUP[12:])])
    for place in ("#timeline", "#sessions", "#session-name"):
        await sees(place, MARKUP)
    await lease.append(run, [TextDelta(text="Next.", starts_message=True)])
    await sees("#timeline", f"{MARKUP} Next.")
    assert await page.locator("img").count() == 0

    site.redis.kill()
    await sees("#status", "Redis does not answer.")
    site.redis.start()
