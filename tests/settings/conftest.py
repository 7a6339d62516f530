import os

import pytest

from threadfleet_core.settings.load import load_settings
from threadfleet_core.settings.sources import PREFIX, UNPREFIXED


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Loads the settings in an empty folder, from the given files and variables alone."""
    monkeypatch.chdir(tmp_path)
    for name in list(os.environ):
        if name.startswith(PREFIX) or name in UNPREFIXED:
            monkeypatch.delenv(name)

    def load(toml=None, dotenv=None, **variables):
        for name, content in (("threadfleet.toml", toml), (".env", dotenv)):
            if content is not None:
                raw = content.encode() if isinstance(content, str) else content
                (tmp_path / name).write_bytes(raw)
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        return load_settings()

    return load
