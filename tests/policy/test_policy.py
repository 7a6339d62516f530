import pytest

from threadfleet_core.errors import Refusal
from threadfleet_core.policy import Location, Person, Policy
from threadfleet_core.records import Offer, Session
from threadfleet_core.settings.fleet import Settings

GUILD, CHANNEL, THREAD, USER, ROLE, OTHER = (str(10**17 + number) for number in range(6))
HERE = Location("main", GUILD, THREAD, CHANNEL)
ON, OFF = {"spawn": {"enabled": True}}, {"spawn": {"enabled": False}}


def policy(agent=(), **settings):
    agents = {"a": {"command": "a", **dict(agent)}, "b": {"command": "b"}}
    return Policy(Settings(default_agent="a", agents=agents, **settings))


def session(**fields):
    known = {"id": "s_1", "agent": "a", "title": "a", "backend": "acpx", "owner": USER}
    known |= {"account": "main", "origin": "", "state": "idle", "created_at": 0, "active_at": 0}
    return Session(**known | fields)


def refusal(check, *arguments):
    try:
        check(*arguments)
    except Refusal as error:
        return str(error)
    return ""


@pytest.mark.parametrize(
    ("settings", "decider"),
    [
        ({}, None),
        ({"enabled": False, "accounts": {"main": ON}}, "enabled"),
        ({"dispatch": {"enabled": False}}, None),
        (OFF, "spawn.enabled"),
        (OFF | {"guilds": {GUILD: ON}}, None),
        (OFF | {"guilds": {OTHER: ON}}, "spawn.enabled"),
        ({"guilds": {GUILD: OFF}}, f"guilds.{GUILD}.spawn.enabled"),
        ({"guilds": {GUILD: OFF}, "channels": {CHANNEL: ON}}, None),
        ({"guilds": {GUILD: ON}, "channels": {CHANNEL: OFF}}, f"channels.{CHANNEL}.spawn.enabled"),
        ({"channels": {CHANNEL: OFF, THREAD: ON}}, None),
        ({"channels": {CHANNEL: OFF, THREAD: {}}}, f"channels.{CHANNEL}.spawn.enabled"),
        ({"channels": {THREAD: ON}, "accounts": {"main": OFF}}, "accounts.main.spawn.enabled"),
        ({"channels": {THREAD: OFF}, "accounts": {"main": ON}}, None),
        ({"allowed_agents": "b"}, "allowed_agents"),
    ],
)
def test_a_refused_spawn_names_the_setting_that_decided(settings, decider):
    said = refusal(policy(**settings).check_spawn, HERE, "a")
    assert f"`{decider}`" in said if decider else not said


@pytest.mark.parametrize(
    ("agent", "settings", "depth", "decider"),
    [
        ({"may_spawn": False}, {"enabled": False}, 0, "enabled"),
        ({}, {"spawn": {"by_agents": False}}, 0, "spawn.by_agents"),
        ({"may_spawn": False}, {"allowed_agents": "a"}, 0, "agents.a.may_spawn"),
        ({}, {}, 2, "spawn.max_depth"),
        ({}, {"allowed_agents": "a"}, 1, "allowed_agents"),
    ],
)
def test_an_agents_spawn_is_checked_in_order(agent, settings, depth, decider):
    check = policy(agent, **settings).check_spawn
    assert f"`{decider}`" in refusal(check, HERE, "b", session(depth=depth))


@pytest.mark.parametrize(
    ("access", "person", "may_use", "is_admin"),
    [
        ({}, Person(USER), False, False),
        ({}, Person(USER, owns_bot=True), True, True),
        ({"users": [USER]}, Person(USER), True, False),
        ({"users": [OTHER]}, Person(USER, owns_bot=True), False, True),
        ({"roles": [ROLE]}, Person(USER, frozenset([ROLE])), True, False),
        ({"roles": [ROLE]}, Person(ROLE), False, False),
        ({"users": [OTHER], "admin_roles": [ROLE]}, Person(USER, frozenset([ROLE])), True, True),
        ({"admins": [OTHER]}, Person(USER, owns_bot=True), True, False),
    ],
)
def test_access(access, person, may_use, is_admin):
    rules = policy(access=access)
    assert (rules.may_use(person), rules.is_admin(person)) == (may_use, is_admin)


@pytest.mark.parametrize(
    ("agent", "key", "value", "is_allowed"),
    [
        ({}, "model", "big", True),
        ({}, "mode", "yolo", False),
        ({}, "sandbox", "off", False),
        ({"options": {"mode": "default"}}, "mode", "default", True),
        ({"open_modes": "plan"}, "mode", "plan", True),
        ({"permissions": "approve-all"}, "mode", "yolo", True),
    ],
)
def test_only_an_admin_may_choose_what_might_ask_less(agent, key, value, is_allowed):
    check, offer = policy(agent).check_choice, Offer(key=key, name=key, current="", choices=())
    assert bool(refusal(check, Person(USER), session(), offer, value)) != is_allowed
    assert not refusal(check, Person(OTHER, owns_bot=True), session(), offer, value)


def test_a_cwd_stays_inside_the_workspace_or_a_root(tmp_path):
    work, root, outside = (tmp_path / name for name in ("work", "root", "root-sibling"))
    for folder in (work, root, outside):
        folder.mkdir()
    (work / "out").symlink_to(outside)
    (root / "out").symlink_to(outside)
    rules = policy(limits={"workspace_roots": [str(root)]})

    for cwd, folder in {"": work, "a b/é": work / "a b/é", f"{root}/app": root / "app"}.items():
        rules.check_cwd(cwd)
        assert rules.resolve_cwd(cwd, work) == folder
    for cwd in ("..", "a/../../b", "~/x", f"{root}/../root-sibling", str(outside), "/", "a\0"):
        assert refusal(rules.check_cwd, cwd), cwd
    for cwd in ("out", "out/deeper", f"{root}/out", "../root"):
        assert refusal(rules.resolve_cwd, cwd, work), cwd
    assert "limits.workspace_roots" in refusal(policy().check_cwd, str(root))
