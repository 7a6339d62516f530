"""What the gateway did not hear runs all the same: once, in order, and only if it may."""

import pytest

from tests.gateway.watching import has_queued, queued, start_gateway
from tests.support.waiting import until
from threadfleet_core.store.link import StoreRefused
from threadfleet_core.store.runs import Runs
from threadfleet_gateway import gateway


@pytest.fixture
async def away(rig):
    """A bound thread, with a gateway that has been there and gone."""
    thread, session = await rig.bind()
    await rig.kill(await start_gateway(rig))
    return thread, session


def say(rig, thread, *texts, **who):
    return [rig.discord.say(thread, text, **who)["id"] for text in texts]


def mention(rig, text, **who):
    return rig.discord.say(rig.discord.channel_id, f"<@{rig.discord.bot_id}> {text}", **who)["id"]


async def test_a_backlog_goes_before_live_messages_and_a_restart_repeats_nothing(rig, away):
    thread, session = away
    backlog = [f"missed {number}" for number in range(10)]
    for _ in range(95):  # the backlog straddles two pages
        rig.discord.say_as_webhook(thread, "noise")
    say(rig, thread, *backlog)
    held = rig.faults.inject("hang_before", "list_active_threads")
    service = rig.start(gateway.serve)
    await rig.discord.until(lambda: held.hits)
    say(rig, thread, "live")
    await has_queued(rig, session, *backlog, "live")
    await rig.kill(service)
    rig.faults.clear()
    say(rig, thread, "later")
    await start_gateway(rig)
    assert queued(rig, session) == [*backlog, "live", "later"]


async def test_missed_messages_meet_the_usual_access_check(rig, away):
    thread, session = away
    discord = rig.discord
    role = discord.add_role("builders")["id"]
    member, outsider = discord.add_user("in", roles=[role])["id"], discord.add_user("out")["id"]
    say(rig, thread, "refused", by=outsider)
    say(rig, thread, "allowed", by=member)
    mention(rig, "refused", by=outsider)
    for _ in range(2):
        await rig.kill(await start_gateway(rig, access={"roles": [role]}))
    assert queued(rig, session) == ["allowed"]
    assert rig.redis.zcard("tf:sessions") == 1
    [refusal] = discord.bot_texts(thread) + discord.bot_texts(discord.channel_id)
    assert "do not have access" in refusal


async def test_a_missed_mention_opens_one_thread_but_none_from_before_the_first_start(rig):
    mention(rig, "ancient")
    await rig.kill(await start_gateway(rig))
    thread = mention(rig, "missed")
    for _ in range(2):
        await rig.kill(await start_gateway(rig))
    rig.start()
    await rig.discord.until(lambda: rig.discord.bot_texts(thread))
    assert rig.redis.zcard("tf:sessions") == 1
    assert queued(rig, rig.session_of(thread)) == ["missed"]


@pytest.mark.parametrize("way", ["break_gateway", "invalidate_sessions", "begin_outage"])
async def test_messages_posted_while_reconnecting(rig, way):
    thread, session = await rig.bind()
    await start_gateway(rig)
    say(rig, thread, "before")
    getattr(rig.discord, way)()
    say(rig, thread, "a", "b")
    if way == "begin_outage":
        await rig.discord.until(lambda: rig.discord.calls_to("connect"))
        rig.discord.end_outage()
    await rig.discord.until(lambda: rig.discord.connected)
    say(rig, thread, "after")
    await has_queued(rig, session, "before", "a", "b", "after")
    assert len(rig.discord.calls_to("identify")) == 1 + (way == "invalidate_sessions")


async def test_a_doubled_event_runs_once_and_a_dropped_one_at_the_next_survey(rig):
    thread, session = await rig.bind()
    await start_gateway(rig, discord={"catch_up_interval": "300ms"})
    rig.faults.inject("double_event", "MESSAGE_CREATE", text="doubled")
    rig.faults.inject("drop_event", "MESSAGE_CREATE", text="dropped")
    say(rig, thread, "doubled", "dropped", "heard")
    surveys = len(rig.logged("caught_up"))
    await until(lambda: len(rig.logged("caught_up")) > surveys + 1)
    assert sorted(queued(rig, session)) == ["doubled", "dropped", "heard"]


async def test_a_message_posted_during_a_slow_survey_is_not_passed_over(rig, monkeypatch):
    monkeypatch.setattr("threadfleet_gateway.catch_up.LISTING_LAG", 0)
    thread, session = await rig.bind()
    await start_gateway(rig, discord={"catch_up_interval": "100ms"})
    held = rig.faults.inject("hang_before", "list_active_threads")
    await rig.discord.until(lambda: held.hits)  # the channels have been listed
    rig.faults.inject("drop_event", "MESSAGE_CREATE")
    mention(rig, "unheard")
    say(rig, thread, "newer")
    rig.faults.clear()
    await until(lambda: rig.redis.zcard("tf:sessions") == 2, 5)
    assert queued(rig, session) == ["newer"]


async def test_two_gateways_make_one_thread_one_run_and_one_reply(rig):
    await start_gateway(rig)
    await start_gateway(rig)
    rig.start()
    thread = mention(rig, "first")
    await rig.discord.until(lambda: rig.discord.bot_texts(thread))
    texts = [str(number) for number in range(10)]
    say(rig, thread, "/mistake", *texts)
    await has_queued(rig, rig.session_of(thread), "first", *texts)
    await until(lambda: len(rig.logged("replayed")) >= 12)
    assert rig.redis.zcard("tf:sessions") == len(rig.discord.threads()) == 1
    assert sum("looks like a command" in text for text in rig.texts(thread)) == 1


async def test_threads_that_were_deleted_or_archived_meanwhile(rig):
    pairs = [await rig.bind() for _ in range(4)]
    (deleted, _), (archived, woken), (asleep, revived), (asleep_deleted, _) = pairs
    service = await start_gateway(rig)
    rig.discord.archive_thread(asleep)
    rig.discord.archive_thread(asleep_deleted)
    await until(lambda: len(rig.logged("session_suspended")) == 2)
    await rig.kill(service)
    for thread in (archived, asleep):
        say(rig, thread, "last words")
        rig.discord.archive_thread(thread)
    rig.discord.delete_thread(deleted)
    rig.discord.delete_thread(asleep_deleted)
    await start_gateway(rig)
    assert queued(rig, woken) == queued(rig, revived) == ["last words"]
    assert [rig.state_of(it) == "closed" for _, it in pairs] == [True, False, False, True]


async def test_a_404_that_is_not_about_the_thread_closes_nothing_and_loses_nothing(rig, away):
    thread, session = away
    say(rig, thread, "missed")
    rig.discord.archive_thread(thread)
    rig.faults.inject("error_before", "get_channel", status=404)
    rig.faults.inject("error_before", "list_messages", status=404)
    await start_gateway(rig)
    await has_queued(rig, session, "missed")


async def test_a_request_that_hangs_is_made_again_and_delays_no_other_thread(rig, away):
    thread, session = away
    other_thread, other = await rig.bind()
    say(rig, thread, "a", "b")
    say(rig, other_thread, "c")
    rig.faults.inject("hang_before", "list_messages", channel_id=thread)
    rig.start(gateway.serve, discord={"request_timeout": "1s"})
    await has_queued(rig, other, "c")
    assert not queued(rig, session)
    await has_queued(rig, session, "a", "b")


async def test_messages_posted_while_the_bot_was_shut_out_run_once_it_is_let_in(rig, monkeypatch):
    monkeypatch.setattr("threadfleet_gateway.catch_up.LISTING_LAG", 0)
    thread, session = await rig.bind()
    await start_gateway(rig, discord={"catch_up_interval": "100ms"})
    rig.discord.deny(thread, "view_channel")
    say(rig, thread, "unseen")
    [newer] = say(rig, rig.discord.channel_id, "elsewhere")
    await until(lambda: rig.redis.get("tf:watermark:discord:main") == newer)
    rig.discord.allow(thread, "view_channel")
    say(rig, thread, "seen")
    await has_queued(rig, session, "unseen", "seen")


async def test_a_store_that_refuses_keeps_the_order_and_a_bug_costs_one_message(
    rig, away, monkeypatch
):
    thread, session = away
    submit, refusals = Runs.submit, [StoreRefused("full")] * 2

    async def failing(runs, request, **options):
        if request.prompt.text == "poison":
            raise ValueError
        if request.prompt.text == "b" and refusals:
            raise refusals.pop()
        return await submit(runs, request, **options)

    monkeypatch.setattr(Runs, "submit", failing)
    say(rig, thread, "poison", "a")
    await start_gateway(rig)
    say(rig, thread, "b", "c")
    await has_queued(rig, session, "a", "b", "c")
    assert rig.logged("message_unroutable")
