"""What is allowed without a person: a project's commands, and a session's grants."""

import shlex
import subprocess

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.store.bench import new_session
from threadfleet_core.grants import EDITS, grant_for
from threadfleet_core.policy import Policy
from threadfleet_core.settings.fleet import Settings
from threadfleet_core.shell import matching_rule
from threadfleet_workers.backends.acp_updates import Translator

RULES = ("npm test", "pytest *", "make 2>&1", "*")
ONCE = [{"optionId": "y", "name": "Yes", "kind": "allow_once"}]


def request(cwd, /, kind="execute", options=ONCE, **raw):
    call = {"toolCallId": "1", "title": "Do", "kind": kind, "rawInput": raw}
    return Translator(cwd).permission({"toolCall": call, "options": options}, "a")


@pytest.mark.parametrize(
    ("command", "rule"),
    [
        ("npm test", "npm test"),
        ("npm  'test' ", "npm test"),
        ("pytest", "pytest *"),
        ("pytest -k 'a or (b; c)' tests/café.py::test_x", "pytest *"),
        ("/bin/bash -lc 'npm test'", "npm test"),
        ("zsh -c \"pytest -k 'a b'\"", "pytest *"),
        ("make 2>&1", "make 2>&1"),
    ],
)
def test_a_routine_command_matches(command, rule):
    assert matching_rule(RULES, command) == rule


@pytest.mark.parametrize(
    "command",
    [
        *("", "ls", "npm test x", "npm tests", "pytestx", "./pytest", "A=1 pytest", "env pytest"),
        *(f"pytest {it} x" for it in (";", "&&", "&", "||", "|", ">", "<", "\n", "\r", "#", "\\")),
        *(f"pytest {it}" for it in ("$(x)", "`x`", '"$(x)"', '"`x`"', "<(x)", "$X")),
        "pytest *",
        "pytest 'x",
        "make 2>&1; x",
        "bash -lc 'pytest; x'",
        "bash -lc pytest; x",
        "bash -lc pytest x",
        "./bash -lc pytest",
        "BASH_ENV=x bash -lc pytest",
    ],
)
def test_anything_more_does_not(command):
    assert matching_rule(RULES, command) is None


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    st.lists(st.sampled_from([*" '\"\\;&|$`()#\n*~{},=", "a", " a", "'a;'", '"a b"']), max_size=6)
)
@example(["'$(a)'", ' "a;a"'])
def test_the_shell_reads_a_match_as_that_one_command(pieces):
    command = "show " + "".join(pieces)
    matches = matching_rule(["show *"], command)
    assert matching_rule(["show *"], shlex.join(["bash", "-lc", command])) in (None, matches)
    if matches:
        script = 'show() { printf "%s\\0" show "$@"; }\n' + command
        ran = subprocess.run(["bash", "-c", script], capture_output=True, text=True, check=True)
        assert (ran.stdout.split("\0")[:-1], ran.stderr) == (shlex.split(command), "")


def test_a_rule_is_for_a_plain_command_in_the_teams_own_code(tmp_path):
    projects, agents = {"p": {"repo": "r", "allow": RULES}}, {"claude": {"command": ["a"]}}
    policy = Policy(Settings.model_validate({"projects": projects, "agents": agents}))

    def is_allowed(foreign_code=False, agent="claude", **how):
        session = new_session(agent=agent, project="p")
        asked = request(tmp_path, command="npm test", **how)
        ruling = policy.ruling(session, asked, foreign_code=foreign_code)
        return bool(ruling) and ruling.outcome == "allow_once"

    assert is_allowed(timeout=9, cwd=str(tmp_path))
    assert not is_allowed(cwd="/elsewhere")
    assert not is_allowed(env={"A": "1"})
    assert not is_allowed(kind="other")
    assert not is_allowed(foreign_code=True)
    assert not is_allowed(agent="removed")
    assert not is_allowed(options=[ONCE[0] | {"kind": "allow_always"}])


def test_a_commands_grant_is_exact(tmp_path):
    def grant(command, **raw):
        return grant_for(request(tmp_path, command=command, **raw), tmp_path)

    assert grant("a && b") == grant(["bash", "-lc", "a && b"], timeout=5)
    assert len({grant("a"), grant("a b"), grant("a", cwd="/elsewhere")}) == 3


def test_the_grant_for_edits_leaves_out_configuration_and_the_outside(tmp_path):
    work = tmp_path / "work"
    work.mkdir()
    for link, target in {"out": "..", "meta": ".git", ".claude": "config"}.items():
        (work / link).symlink_to(target)

    def grant(path, **more):
        return grant_for(request(work, "edit", file_path=path, **more), work)

    assert grant("src/new file.py") == grant(f"{work}/a.txt") == EDITS
    barred = ["../x", "a/../../x", "out/x", f"{work}2/x", "~/x", "a\0", "", ".git/config"]
    barred += ["meta/config", "a/.Codex/x", "config/settings.json", "opencode.json", "a/CLAUDE.md"]
    assert [path for path in barred if grant(path)] == []
    assert not grant("a.txt", files=[{"movePath": ".mcp.json"}])


def test_geminis_description_is_no_part_of_a_command(tmp_path):
    def grant(text):
        content = [{"type": "content", "content": {"type": "text", "text": text}}]
        call = {"title": "make", "kind": "execute", "content": content}
        return grant_for(Translator(tmp_path).permission({"toolCall": call}, "a"), tmp_path)

    here = grant(f"[current working directory {tmp_path}] (Build it)")
    assert here == grant("") != grant("[in elsewhere] (Build it)")
