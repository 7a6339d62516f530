"""The `web` process."""

from pydantic import Field, SecretStr

from threadfleet_core.settings.values import Group


class WebSettings(Group):
    token: SecretStr | None = Field(default=None, min_length=16)
    """What `/metrics` and the dashboard ask for. Without one, only health is served."""
    host: str = "0.0.0.0"
    """The address to listen on. A platform's router needs all of them."""
