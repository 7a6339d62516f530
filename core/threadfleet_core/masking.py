"""Keeps the secret values that this process knows out of events and logs."""

import base64
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeVar, cast
from urllib.parse import parse_qs, quote, unquote, urlsplit

from pydantic import BaseModel

from threadfleet_core.events import File
from threadfleet_core.settings.fleet import Settings

MASK = "[secret]"
SHORTEST_SECRET = 8
"""Anything shorter is likely to be a common word too."""
HARMLESS_START = 3
"""Ordinary text often ends as a secret begins. This much is let through, so that it never waits."""
TELLING_START = 16

T = TypeVar("T")


def secret_values(settings: Settings, environment: Mapping[str, str]) -> Iterator[str]:
    yield from settings.tokens.values()
    yield settings.web.token.get_secret_value() if settings.web.token else ""
    for url in filter(None, (settings.redis_url, settings.snapshots.url)):
        parts = urlsplit(url.get_secret_value())
        yield from (parts.password or "", unquote(parts.password or ""))
        yield from parse_qs(parts.query).get("password", ())
    for agent in settings.agents.values():
        for name in agent.login:
            yield from (environment.get(name, ""), agent.set_env.get(name, ""))
    for project in settings.projects.values():
        for name in (project.token_env, *(it.token_env for it in project.mcp_servers.values())):
            yield environment.get(name, "")


class Secrets:
    def __init__(self, values: Iterable[str] = ()) -> None:
        self.set(values)

    def set(self, values: Iterable[str]) -> None:
        plain = {it.strip() for it in values if len(it.strip()) >= SHORTEST_SECRET}
        forms = plain | {json.dumps(it, ensure_ascii=False)[1:-1] for it in plain}
        forms |= {quote(it, safe="") for it in plain}
        self._forms = sorted(forms, key=len, reverse=True)
        self.pattern = re.compile("|".join(map(re.escape, self._forms)) or "(?!)")

    def mask(self, value: T) -> T:
        """Text, or a model, table or list with text in it."""
        return cast(T, self._mask(value)) if self._forms else value

    def unfinished(self, text: str) -> int:
        """Where the text ends in the start of a secret. Its length, if it does not."""
        earliest = len(text)
        for form in self._forms:
            at = text.find(form[0], max(len(text) - len(form) + 1, 0), earliest)
            while at >= 0 and not form.startswith(text[at:]):
                at = text.find(form[0], at + 1, earliest)
            earliest = earliest if at < 0 else at
        return earliest

    def _mask(self, value: Any) -> Any:
        if isinstance(value, str):
            return self.pattern.sub(MASK, value) if self.pattern.search(value) else value
        if isinstance(value, dict):
            return {key: self._mask(it) for key, it in value.items()}
        if isinstance(value, list | tuple):
            return (list if isinstance(value, list) else tuple)(map(self._mask, value))
        if isinstance(value, BaseModel):
            fields = self._mask(vars(value))
            if isinstance(value, File):
                text = base64.b64decode(value.base64).decode(errors="surrogateescape")
                content = self._mask(text).encode(errors="surrogateescape")
                fields["base64"] = base64.b64encode(content).decode()
            return value if fields == vars(value) else value.model_copy(update=fields)
        return value


class MaskedStream:
    """Masks text that arrives in pieces, holding back an end that may become a secret."""

    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        self._tail = ""
        self._shown = 0
        """How much of the tail has gone out already."""

    def feed(self, piece: str) -> str:
        text, shown, out = self._tail + piece, self._shown, []
        cut = self._secrets.unfinished(text)
        for match in self._secrets.pattern.finditer(text):
            if match.start() >= cut:
                break  # It may yet turn out to be part of a longer one.
            if match.end() > shown:
                out += [text[shown : match.start()], MASK]
                shown = match.end()
        end = len(text) if len(text) - cut <= HARMLESS_START else cut
        out.append(text[shown:end])
        self._tail, self._shown = text[cut:], max(shown, end) - cut
        return "".join(out)

    def release(self) -> str:
        """What is held back. Should the secret go on after all, the rest is still masked."""
        held, self._shown = self._tail[self._shown :], len(self._tail)
        is_telling = len(self._tail) >= TELLING_START or self._secrets.pattern.search(self._tail)
        return MASK if held and is_telling else held


known = Secrets()
"""This process's, set when it starts."""
