"""Fixed-window rate limits, with Discord's headers and 429 bodies."""

import math
import time

from .errors import ApiError

Rate = tuple[int, float]  # so many requests in so many seconds


def too_many(wait_s: float, *, is_global: bool) -> ApiError:
    details = {"retry_after": wait_s, "global": is_global}
    error = ApiError(429, 0, "You are being rate limited.", **details)
    error.headers["Retry-After"] = str(math.ceil(wait_s))
    error.headers["X-RateLimit-Scope"] = "global" if is_global else "user"
    if is_global:
        error.headers["X-RateLimit-Global"] = "true"
    return error


class RateLimits:
    """Each limit is off until it is given a rate."""

    def __init__(self) -> None:
        self.per_channel: Rate | None = None  # one bucket for a bot's creates and edits
        self.per_webhook: Rate | None = None  # shared by the threads of the webhook's channel
        self.per_second: int | None = None
        self._windows: dict[tuple[str, ...], tuple[float, int]] = {}

    def spend_global(self, bot_id: str) -> None:
        if self.per_second:
            left, wait_s = self._spend(("global", bot_id), (self.per_second, 1))
            if left < 0:
                raise too_many(wait_s, is_global=True)

    def spend_bucket(self, rate: Rate | None, bucket: str, *owner: str) -> dict[str, str]:
        """Count a write, and return the headers that describe its bucket."""
        if not rate:
            return {}
        left, wait_s = self._spend((bucket, *owner), rate)
        headers = {
            "X-RateLimit-Bucket": bucket,
            "X-RateLimit-Limit": str(rate[0]),
            "X-RateLimit-Remaining": str(max(0, left)),
            "X-RateLimit-Reset": f"{time.time() + wait_s:.3f}",
            "X-RateLimit-Reset-After": f"{wait_s:.3f}",
        }
        if left < 0:
            error = too_many(wait_s, is_global=False)
            error.headers |= headers
            raise error
        return headers

    def _spend(self, key: tuple[str, ...], rate: Rate) -> tuple[int, float]:
        now = time.monotonic()
        reset, used = self._windows.get(key, (now, 0))
        if now >= reset:
            reset, used = now + rate[1], 0
        self._windows[key] = reset, used + 1
        return rate[0] - used - 1, math.ceil((reset - now) * 1000) / 1000
