"""How a run's ending reads."""

from threadfleet_core.buttons import Button
from threadfleet_core.errors import ADVICE, Cause
from threadfleet_core.events import Done, Error, Usage
from threadfleet_core.markdown import shorten
from threadfleet_core.settings.values import format_duration
from threadfleet_projector.rendering.posts import Component, Style, button, button_rows, by, fitted

_LONGEST_HINT = 1000
_STOPS = {
    "end_turn": "✓ Done in {took}",
    "max_tokens": "⚠ Cut off at the model's output limit after {took}. Ask it to continue",
    "max_turn_requests": "⚠ Stopped at the agent's step limit after {took}. Ask it to continue",
    "refusal": "⚠ The agent declined to go on after {took}",
}
_CANCELS = {
    "handover": "↻ Moving to another worker; the turn continues by itself",
    "steered": "↪ Interrupted{by} after {took} to follow a new instruction",
    "closed": "■ Cancelled after {took}: the session was closed",
    "agent": "■ The agent stopped after {took}",
}


def continues(done: Done) -> bool:
    """Whether another run takes up the turn at once."""
    return done.cancel_reason in ("handover", "steered")


def outcome(done: Done, seconds: float) -> str:
    if done.cancel_reason or done.stop_reason == "cancelled":
        template = _CANCELS.get(done.cancel_reason or "agent", "■ Cancelled{by} after {took}")
    else:
        template = _STOPS.get(done.stop_reason, "■ Ended after {took} ({reason})")
    text = template.format(
        took=format_duration(max(seconds, 0)), by=by(done.by), reason=fitted(done.stop_reason, 40)
    )
    parts = [text]
    if changes := done.changes:
        files = f"{changes.files} file{'s' * (changes.files != 1)}"
        parts.append(f"{files} changed, +{changes.added} -{changes.removed}")
    if done.usage and not continues(done):
        parts += _usage(done.usage)
    return " · ".join(parts)


def review_buttons(done: Done, session: str, run: str) -> list[Component]:
    if not (done.changes and done.changes.files):
        return []
    diff = button("Diff", Style.SECONDARY, Button("diff", session, run))
    return button_rows([diff, button("PR", Style.PRIMARY, Button("pr", session, run))])


def unstarted_outcome(done: Done) -> str:
    """The ending of a run that never left the queue, which can only be a cancellation."""
    if done.cancel_reason == "closed":
        return "■ A waiting message was not run: the session was closed"
    verb = "withdrawn" if done.cancel_reason == "withdrawn" else "cancelled"
    return f"■ A waiting message was {verb}{by(done.by)} before it ran"


def failure_text(error: Error) -> str:
    advice = ADVICE[error.cause]
    lines = (
        f"⚠ **{advice.message}**",
        shorten(error.hint, _LONGEST_HINT),
        advice.next_step,
        f"-# `{error.code}`",
    )
    return "\n".join(filter(None, lines))


def failure_buttons(error: Error, session: str, subject: str) -> list[Component]:
    buttons = []
    if error.retryable:
        buttons.append(button("Continue", Style.PRIMARY, Button("continue", session, subject)))
    if error.cause is Cause.RESUME_FAILED:
        buttons.append(button("Start fresh", Style.SECONDARY, Button("fresh", session, subject)))
    return button_rows(buttons)


def _usage(usage: Usage) -> list[str]:
    parts = []
    if usage.tokens:
        parts.append(f"{_rounded(usage.tokens)} tokens")
    if usage.context_used and usage.context_size:
        percent = 100 * usage.context_used // usage.context_size
        if percent:
            parts.append(f"context {percent}% full")
    if usage.cost:
        amount = f"{usage.cost:.2f}" if usage.cost >= 0.01 else f"{usage.cost:.4f}"
        in_dollars = usage.currency == "USD"
        parts.append(f"${amount}" if in_dollars else f"{amount} {fitted(usage.currency, 12)}")
    return parts


def _rounded(count: int) -> str:
    if count < 1000:
        return str(count)
    return f"{count / 1000:.1f}k" if count < 999_950 else f"{count / 1_000_000:.1f}M"
