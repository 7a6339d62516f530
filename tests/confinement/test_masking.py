import base64
from itertools import pairwise

from hypothesis import given, settings
from hypothesis import strategies as st

from threadfleet_core import masking
from threadfleet_core.events import File, PlanStep, Status
from threadfleet_core.logs import _masked_json
from threadfleet_core.masking import HARMLESS_START, MASK, MaskedStream, Secrets, secret_values
from threadfleet_core.settings.fleet import Settings

KEY, LONGER = "sk-dummy-key", "sk-dummy-key-and-more"
SECRETS = Secrets([KEY, LONGER, "short"])


def streamed(pieces):
    stream = MaskedStream(SECRETS)
    return "".join(map(stream.feed, pieces)) + stream.release()


@settings(derandomize=True, max_examples=300)
@given(st.lists(st.sampled_from([KEY, LONGER, "s", "sk-d", " ", "word"])), st.data())
def test_text_is_masked_however_it_is_cut(words, data):
    text = "".join(words)
    cuts = [0, *sorted(data.draw(st.sets(st.integers(0, len(text))))), len(text)]
    shown = streamed(text[a:b] for a, b in pairwise(cuts))
    whole, expected = shown.split(MASK), SECRETS.mask(text).split(MASK)
    assert len(whole) == len(expected)
    for part, wanted in zip(whole, expected, strict=True):
        assert part in {wanted + KEY[:length] for length in range(HARMLESS_START + 1)}


def test_ordinary_text_does_not_wait():
    stream = MaskedStream(SECRETS)
    pieces = ["Yes", ", as", "k", " a short question"]
    assert [stream.feed(it) for it in pieces] == pieces


def test_a_secret_that_goes_on_after_a_release_is_not_completed():
    stream = MaskedStream(SECRETS)
    assert stream.feed("sk-du") + stream.release() + stream.feed("mmy-key.") == f"sk-du{MASK}."


def test_nested_fields_files_and_logs(monkeypatch):
    assert SECRETS.mask(Status(tag="plan", plan=(PlanStep(text=KEY),))).plan[0].text == MASK
    file = File(name="a", base64=base64.b64encode(b"\xff" + KEY.encode()).decode())
    assert base64.b64decode(SECRETS.mask(file).base64) == b"\xff" + MASK.encode()
    monkeypatch.setattr(masking, "known", Secrets(['with "quotes"']))
    assert _masked_json({"said": ['with "quotes"']}) == b'{"said":["[secret]"]}'


def test_which_values_are_known():
    server = {"url": "http://127.0.0.1", "token_env": "C"}
    fleet = Settings(
        discord_token="bot",
        redis_url="redis://:p%40ss@localhost",
        agents={"claude": {"command": "a", "login": ["A"], "env": ["D"]}},
        projects={"p": {"repo": "/repo", "token_env": "B", "mcp_servers": {"s": server}}},
    )
    found = set(secret_values(fleet, {"A": "a", "B": "b", "C": "c", "D": "d"}))
    assert found - {""} == {"bot", "p%40ss", "p@ss", "a", "b", "c"}


async def test_a_fleet_shows_and_stores_no_secret(fleet):
    fleet.env["DUMMY_KEY"] = "first.1 first.2 first.3"  # `count` sends it in three chunks
    await fleet.start(agents={"puppet": {"login": ["DUMMY_KEY"]}})
    thread = await fleet.spawn()
    assert f"{MASK} first.4" in await fleet.turn(thread, "count first 4 0.2")
    await fleet.turn(thread, f"tool {fleet.discord.token}; fail {fleet.discord.token}", ending="⚠")

    events = str(fleet.redis.client.xrange(f"tf:session:{fleet.session_of(thread)}:events"))
    assert MASK in fleet.output("worker")
    for text in (events, fleet.text(thread), fleet.output("worker")):
        assert "first.2" not in text
        assert fleet.discord.token not in text
