"""No platform is run here. These tests keep the recipes in step with the product."""

import json
import re
import subprocess
import tomllib
from pathlib import Path

import pytest

from threadfleet_core.settings.load import load_settings

ROOT = Path(__file__).parents[2]
PROCFILE = dict(line.split(": ") for line in (ROOT / "Procfile").read_text().splitlines())
SERVICES = {name: command for name, command in PROCFILE.items() if name != "release"}
APP = json.loads((ROOT / "app.json").read_text())


def test_every_recipe_runs_what_the_procfile_runs():
    fly = tomllib.loads((ROOT / "deploy/fly.toml").read_text())
    assert fly["processes"] | {"release": fly["deploy"]["release_command"]} == PROCFILE
    assert APP["formation"].keys() == SERVICES.keys()
    for file, wanted in (("compose.yaml", SERVICES), ("deploy/render.yaml", PROCFILE)):
        found = re.findall(r"ommand: (threadfleet .*)", (ROOT / file).read_text())
        assert sorted(found) == sorted(wanted.values())


def test_app_json_sets_real_settings(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for name, variable in APP["env"].items():
        monkeypatch.setenv(name, variable.get("value", "100000000000000002"))
    settings = load_settings()
    assert (settings.sandbox, settings.recovery.grace) == ("on", 20)
    assert settings.web.token


@pytest.mark.parametrize(
    ("choice", "url"), [("true", "rediss://r?ssl_cert_reqs=none"), ("false", ""), ("", "")]
)
def test_certificates_are_verified_unless_the_operator_says_otherwise(choice, url):
    env = {"REDIS_URL": "rediss://r", "REDIS_SELF_SIGNED": choice}
    script = '. ./.profile; printf %s "$THREADFLEET_REDIS_URL"'
    assert subprocess.check_output(script, shell=True, cwd=ROOT, env=env, text=True) == url
