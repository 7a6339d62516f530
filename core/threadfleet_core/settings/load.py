"""Reading the settings when a process starts."""

from typing import Any

from pydantic import ValidationError
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict

from threadfleet_core.errors import SetupError
from threadfleet_core.settings.fleet import Settings
from threadfleet_core.settings.mistakes import describe
from threadfleet_core.settings.sources import read_sources
from threadfleet_core.settings.variables import environment

__all__ = ["environment", "load_settings"]


def load_settings() -> Settings:
    """The environment, over `./.env`, over the TOML file, over the agents' presets."""
    sources = read_sources()

    class LoadedSettings(Settings, BaseSettings):
        # Defaults are already in their final form: a duration's is a number of seconds.
        model_config = SettingsConfigDict(validate_default=False, case_sensitive=True)

        @classmethod
        def settings_customise_sources(
            cls, *_: Any, **__: Any
        ) -> tuple[PydanticBaseSettingsSource, ...]:
            return tuple(sources)

    try:
        return LoadedSettings()
    except ValidationError as failure:
        # pydantic's own text quotes the input, secrets included, so it stays out of tracebacks.
        raise SetupError(describe(failure, sources)) from None
