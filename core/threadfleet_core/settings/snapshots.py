"""Where sessions are saved, so that any worker can carry them on."""

import re

from pydantic import NonNegativeInt, PositiveInt, SecretStr, field_validator

from threadfleet_core.settings.values import DAY, Duration, Group


class SnapshotSettings(Group):
    url: SecretStr | None = None
    """An S3-compatible store: `https://KEY:SECRET@HOST/BUCKET`. Without one, Redis is used."""
    redis_bytes: NonNegativeInt = 200_000_000
    """The most that all snapshots may take in Redis. They never get over half its `maxmemory`."""
    max_bytes: PositiveInt = 50_000_000
    """The most that is saved of one session's workspace, and of its conversation, uncompressed."""
    interval: Duration = 10
    """How often a running turn is saved, if it has used tools meanwhile."""
    undo_steps: NonNegativeInt = 10
    """How many turns `/acp undo` can go back."""
    keep_folders: Duration = DAY
    """How long a worker keeps the folder of a saved session that it is not running."""

    @field_validator("url")
    @classmethod
    def _check_url(cls, url: SecretStr | None) -> SecretStr | None:
        if url and not re.match(r"https?://[^:/@]+:[^/@]+@[^/@]+/[^/?]", url.get_secret_value()):
            raise ValueError(
                "write https://KEY:SECRET@HOST/BUCKET, with the secret percent-encoded"
            )
        return url
