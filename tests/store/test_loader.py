"""The text that Redis is given."""

from importlib.resources import files

import pytest

from threadfleet_core.settings.fleet import Settings
from threadfleet_core.store.constants import lua_constants
from threadfleet_lua.loader import assemble

CONSTANTS = lua_constants(Settings())
SCRIPTS = [it.name[:-4] for it in files("threadfleet_lua").iterdir() if it.name.endswith(".lua")]


def test_every_script_names_only_known_values_and_compiles(redis_server):
    digests = {redis_server.client.script_load(assemble(it, CONSTANTS)) for it in SCRIPTS}
    assert len(digests) == len(SCRIPTS) > 40


def test_a_value_that_is_not_defined_is_found_before_the_script_runs():
    with pytest.raises(KeyError, match="lease"):
        assemble("heartbeat", CONSTANTS | {"config": {}})


def test_a_script_carries_only_the_functions_that_it_can_reach():
    assert "function close_session" in assemble("finish", CONSTANTS)
    assert "function close_session" not in assemble("append", CONSTANTS)
