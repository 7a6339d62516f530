import traceback

import pytest

from threadfleet_core.errors import SetupError

SECRET = "s3cret"


def mistake(load, **given):
    with pytest.raises(SetupError) as caught:
        load(**given)
    assert "\n" not in str(caught.value)
    return caught.value


@pytest.mark.parametrize(
    ("toml", "expected"),
    [
        (
            "limits.max_sesions = 5",
            "limits.max_sesions = 5 is not a setting. Did you mean limits.max_sessions?",
        ),
        ("[limit]\nmax_sessions = 5", "limit is not a setting. Did you mean limits?"),
        ("max_sessions = 5", "Did you mean limits.max_sessions?"),
        ("[access]\ndefault_agent = 'codex'", "Did you mean default_agent?"),
        ("zzz = 1", "zzz is not a setting. docs/settings.md"),
        ('"a\\nb" = 1', "is not a setting"),
        ("agents.mine.comand = 'x'", "Did you mean agents.mine.command?"),
        ("agents.mine.title = 'x'", "agents.mine.command is missing. Add it."),
        ("agents.claud.title = 'x'", "Did you mean agents.claude?"),
        ("stream.delivery = 'final-only'", 'Did you mean "final_only"?'),
        ("limits.turn_timeout = 30", "limits.turn_timeout = 30: write a duration with its unit"),
        ("access.users = ['@me']", 'access.users = "@me": a Discord id is'),
        ("channels.general.agent = 'codex'", "channels.general: a Discord id is"),
        ("default_agent = 'claud'", "default_agent names the unknown agent 'claud'"),
        ("port = 1\nbackend = acpx", "line 2"),
        ("# é".encode("latin-1"), "Save it as UTF-8"),
    ],
)
def test_mistakes_in_the_file(load, toml, expected):
    line = str(mistake(load, toml=toml))
    assert line.startswith("threadfleet.toml")
    assert expected in line


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("PORT", "http", 'port = "http": write a whole number.'),
        ("THREADFLEET_LIMITS_MAX_SESSIONS", "5", "Did you mean THREADFLEET_LIMITS__MAX_SESSIONS?"),
        ("THREADFLEET_LIMIT__MAX_SESSION", "5", "Did you mean THREADFLEET_LIMITS__MAX_SESSIONS?"),
        ("THREADFLEET_DEFAULT__AGENT", "codex", "Did you mean THREADFLEET_DEFAULT_AGENT?"),
        ("THREADFLEET_TOOL", "here", "Did you mean THREADFLEET_TOOLS?"),
        ("THREADFLEET_ALLOWED_AGENTS", "['codex']", "Use JSON with double quotes"),
        ("THREADFLEET_", "x", "is not a setting"),
    ],
)
def test_mistakes_in_a_variable(load, name, value, expected):
    line = str(mistake(load, toml="port = 1", **{name: value}))
    assert line.startswith(f"{name} in the environment: ")
    assert expected in line


@pytest.mark.parametrize(
    ("dotenv", "expected"),
    [
        ("PORT=0", 'PORT in .env: port = "0": it should be greater than or equal to 1.'),
        ("A=1\n\nDISCORD_TOKEN: x", ".env, line 3: write NAME=value"),
        ("DISCORD_TOKN=x", "Did you mean DISCORD_TOKEN?"),
        ("THREADFLEET_CONFIG=gone.toml", "THREADFLEET_CONFIG names gone.toml, which does not"),
        ("THREADFLEET_CONFIG=.", "Cannot read .: Is a directory."),
    ],
)
def test_mistakes_in_dotenv(load, dotenv, expected):
    assert expected in str(mistake(load, dotenv=dotenv))


@pytest.mark.parametrize(
    "given",
    [
        {"toml": f"discord_tokn = '{SECRET}'"},
        {"toml": f"discord_token = ['{SECRET}']"},
        {"toml": f"discord_token = {SECRET}"},
        {"toml": f"discord.token = '{SECRET}'"},
        {"toml": f"redis = '{SECRET}'"},
        {"toml": f"[[accounts]]\ntoken = '{SECRET}'"},
        {"toml": f"agents.claude.api_key = '{SECRET}'"},
        {"toml": f"agents.claude.set_env = 'KEY={SECRET}'"},
        {"toml": f"discord_token = '{SECRET}'\ndefault_agent = 'nobody'"},
        {"dotenv": f"DISCORD_TOKEN='{SECRET}"},
        {"THREADFLEET_ACCOUNTS__SECOND": SECRET},
        {"THREADFLEET_ACCOUNT__SECOND__TOKEN": SECRET},
        {"THREADFLEET_AGENTS__MINE__COMMAND": f"agent --key '{SECRET}"},
    ],
)
def test_no_mistake_shows_a_secret(load, given):
    assert SECRET not in "".join(traceback.format_exception(mistake(load, **given)))
