"""`stream.identity = "webhook"`: the agent's words under its own name."""

import pytest


@pytest.fixture(autouse=True)
def as_webhook(rig, monkeypatch):
    monkeypatch.setattr("threadfleet_projector.setbacks.HISTORY_LAG", 0.05)
    rig.configure(stream={"identity": "webhook"})


def authors(rig, thread):
    return [message["author"]["username"] for message in rig.discord.visible(thread)]


@pytest.mark.parametrize("kind", ["drop_before", "drop_after", "error_after", "rate_limit"])
async def test_each_request_survives(rig, kind):
    routes = ("create_webhook", "execute_webhook", "update_webhook_message")
    faults = [rig.faults.inject(kind, route) for route in routes]
    rig.start(discord={"nonce_window": "50ms"})
    thread, session = await rig.greeted()
    await rig.write(session, "one")
    await rig.shows(thread, "one")
    await rig.write(session, " two", end=True)
    assert await rig.finally_shown(thread, session) == ["one two"]
    assert authors(rig, thread) == ["Threadfleet", "Puppet"]
    assert all(fault.hits for fault in faults)
    [webhook] = rig.discord.state.webhooks.values()
    assert (
        webhook["token"] not in f"{rig.logs} {rig.redis.hgetall(f'tf:session:{session}:delivery')}"
    )


async def test_without_the_permission_the_bot_speaks_and_does_not_keep_asking(rig):
    rig.discord.deny(rig.discord.channel_id, "manage_webhooks")
    rig.start()
    thread, session = await rig.greeted()
    for text in "abc":
        await rig.write(session, text, end=True)
    assert await rig.finally_shown(thread, session) == list("abc")
    assert set(authors(rig, thread)) == {"Threadfleet"}
    assert len(rig.discord.calls_to("list_webhooks")) == 1


@pytest.mark.parametrize("loss", ["deleted", "token changed", "permission"])
async def test_an_answer_outlives_its_webhook(rig, loss):
    projector = rig.start()
    thread, session = await rig.greeted()
    await rig.write(session, "one")
    await rig.finally_shown(thread, session)
    [webhook] = rig.discord.state.webhooks.values()
    if loss == "deleted":
        rig.discord.state.webhooks.clear()
    elif loss == "token changed":
        webhook["token"] = "another"
    else:
        rig.discord.deny(rig.discord.channel_id, "manage_webhooks")
        await rig.kill(projector)
        rig.start()
    await rig.write(session, " two", end=True)
    assert await rig.finally_shown(thread, session) == ["one", "one two"]


async def test_an_edit_waits_for_the_limit_that_a_sibling_thread_used_up(rig):
    rig.start()
    (first, one), (second, other) = await rig.greeted(), await rig.greeted()
    await rig.write(one, "one")
    await rig.finally_shown(first, one)
    rig.discord.enable_rate_limits(per_webhook=(1, 0.5))
    await rig.write(other, "sibling", end=True)
    await rig.finally_shown(second, other)
    await rig.write(one, " two", end=True)
    assert await rig.finally_shown(first, one) == ["one two"]
    assert not [str(call) for call in rig.discord.calls if call.status == 429]
