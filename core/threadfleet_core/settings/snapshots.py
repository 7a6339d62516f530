"""Where sessions are saved, so that any worker can carry them on."""

from pydantic import SecretStr

from threadfleet_core.settings.values import Group


class SnapshotSettings(Group):
    url: SecretStr | None = None
    """An S3-compatible store. Without one, snapshots are kept in Redis."""
