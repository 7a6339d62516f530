"""The `web` process."""

from pydantic import SecretStr

from threadfleet_core.settings.values import Group


class WebSettings(Group):
    token: SecretStr | None = None
    """What `/metrics` and the dashboard ask for. Without one, only health is served."""
