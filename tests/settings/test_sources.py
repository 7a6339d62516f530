import pytest

from threadfleet_core.presets import PRESETS
from threadfleet_core.settings.fleet import Settings
from threadfleet_core.settings.load import environment
from threadfleet_core.tools import tools_dir

ID, OTHER_ID = "100000000000000002", "1234567890123456789"


def test_nothing_set_gives_the_defaults_and_the_presets(load):
    assert load().model_dump() == Settings(agents=PRESETS).model_dump()


def test_environment_beats_dotenv_beats_file(load):
    limits = load(
        toml="[limits]\nmax_sessions = 1\nsessions_per_user = 1\nqueued_prompts = 1",
        dotenv="THREADFLEET_LIMITS__MAX_SESSIONS=2\nTHREADFLEET_LIMITS__SESSIONS_PER_USER=2",
        THREADFLEET_LIMITS__MAX_SESSIONS="3",
    ).limits
    assert (limits.max_sessions, limits.sessions_per_user, limits.queued_prompts) == (3, 2, 1)


def test_variables_that_a_platform_sets(load):
    settings = load(
        dotenv="THREADFLEET_PORT=1",
        PORT="2",
        REDIS_URL="redis://127.0.0.1:1",
        DISCORD_TOKEN="token\n",
        DISCORD_API_URL="http://127.0.0.1:2",
        DISCORD_GATEWAY_URL="ws://127.0.0.1:3",
        THREADFLEET_DISCORD_GATEWAY_URL="ws://127.0.0.1:4",
    )
    assert settings.port == 2
    assert settings.redis_url.get_secret_value() == "redis://127.0.0.1:1"
    assert settings.tokens == {"main": "token"}
    assert settings.discord_api_url == "http://127.0.0.1:2"
    assert settings.discord_gateway_url == "ws://127.0.0.1:4"


def test_a_named_file_replaces_the_default_one(load, tmp_path):
    (tmp_path / "other.toml").write_text("port = 2")
    settings = load(toml="port = 1\nenabled = false", dotenv="THREADFLEET_CONFIG=other.toml")
    assert (settings.port, settings.enabled) == (2, True)


def test_dotenv_can_move_the_tools_folder(load, tmp_path):
    load(dotenv="THREADFLEET_TOOLS=here")
    assert tools_dir() == tmp_path / "here"


def test_a_preset_keeps_what_the_operator_leaves_alone(load):
    claude = load(toml="[agents.claude.options]\nmodel = 'opus'").agents["claude"]
    assert claude.options == {"mode": "default", "model": "opus"}
    assert claude.command == ("claude-agent-acp",)
    assert PRESETS["claude"]["options"] == {"mode": "default"}


def test_an_agent_from_variables_alone(load):
    mine = load(
        THREADFLEET_AGENTS__MINE__COMMAND="python 'my agent.py' --tags a,b",
        THREADFLEET_AGENTS__MINE__SET_ENV__npm_config__Mixed='{"a": 1}',
    ).agents["mine"]
    assert mine.command == ("python", "my agent.py", "--tags", "a,b")
    assert mine.set_env == {"npm_config__Mixed": '{"a": 1}'}


def test_a_variable_reaches_a_name_that_a_shell_cannot_spell(load):
    settings = load(toml="[accounts.Second-Bot]", THREADFLEET_ACCOUNTS__SECOND_BOT__TOKEN="token")
    assert settings.tokens == {"Second-Bot": "token"}


@pytest.mark.parametrize(
    "given",
    [
        {"toml": f"access.users = [{ID}, '{OTHER_ID}']"},
        {"dotenv": f"THREADFLEET_ACCESS__USERS={ID}, {OTHER_ID},"},
        {"THREADFLEET_ACCESS__USERS": f'[{ID}, "{OTHER_ID}"]'},
        {"THREADFLEET_ACCESS": f'{{"users": [{ID}, {OTHER_ID}]}}'},
    ],
)
def test_ids_and_lists_as_people_write_them(load, given):
    assert load(**given).access.users == (ID, OTHER_ID)


def test_files_saved_on_windows(load):
    settings = load(toml="\ufeffport = 1\r\n", dotenv="\ufeffDISCORD_TOKEN=token\r\n")
    assert (settings.port, settings.tokens) == (1, {"main": "token"})


def test_environment_has_the_keys_in_dotenv_as_written(load):
    load(dotenv="export A_KEY='a${b}c'\nB_KEY=file", B_KEY="process")
    assert (environment()["A_KEY"], environment()["B_KEY"]) == ("a${b}c", "process")


def test_the_examples_change_nothing(load, pytestconfig):
    defaults = load().model_dump()
    toml, dotenv = (
        (pytestconfig.rootpath / name).read_text()
        for name in ("threadfleet.example.toml", ".env.example")
    )
    assert load(toml, dotenv).model_dump() == defaults
