"""A conversation and its options, saved under the home folder."""

import json
import os
from pathlib import Path

from .peer import INVALID_PARAMS, NOT_FOUND, Json, RpcError

# Each choice is (name, description). The first is the default.
CHOICES = {
    "mode": {
        "default": ("Ask first", "Asks before every write"),
        "accept-edits": ("Accept edits", "Writes without asking"),
        "plan": ("Read only", "Never writes"),
    },
    "model": {
        "typist": ("Typist", "The script, a word at a time"),
        "instant": ("Instant", "The same script, with no pauses"),
    },
}


class Session:
    def __init__(self, session_id: str, cwd: str) -> None:
        self.id = session_id
        self.cwd = Path(cwd).resolve()
        self.turns: list[Json] = []  # {"prompt": ..., "answer": ...}
        self.options = {key: next(iter(choices)) for key, choices in CHOICES.items()}
        self.may_always_write = False  # a grant that ends with this process
        self._file = Path.home() / ".demo-agent" / f"{session_id}.json"

    @classmethod
    def create(cls, cwd: str) -> "Session":
        session = cls(os.urandom(16).hex(), cwd)
        session.save()
        return session

    @classmethod
    def load(cls, session_id: str, cwd: str) -> "Session":
        session = cls(session_id, cwd)
        if not (session_id.isalnum() and session._file.is_file()):
            raise RpcError(NOT_FOUND, f"No saved session {session_id}")
        saved = json.loads(session._file.read_bytes())
        session.turns, session.options = saved["turns"], saved["options"]
        return session

    def save(self) -> None:
        self._file.parent.mkdir(parents=True, exist_ok=True)
        draft = self._file.with_suffix(f".{os.urandom(4).hex()}.tmp")
        draft.write_text(json.dumps({"turns": self.turns, "options": self.options}))
        draft.replace(self._file)

    def choose(self, key: str, value: str) -> None:
        if value not in CHOICES.get(key, ()):
            offered = {option: list(choices) for option, choices in CHOICES.items()}
            raise RpcError(INVALID_PARAMS, f"Cannot set {key} to {value}; choose from {offered}")
        self.options[key] = value
        self.save()

    def config_options(self) -> list[Json]:
        return [
            {
                "id": key,
                "name": key.title(),
                "category": key,
                "type": "select",
                "currentValue": self.options[key],
                "options": _listed(key, "value"),
            }
            for key in CHOICES
        ]

    def describe(self) -> Json:
        modes = {"currentModeId": self.options["mode"], "availableModes": _listed("mode", "id")}
        return {"modes": modes, "configOptions": self.config_options()}


def _listed(key: str, id_field: str) -> list[Json]:
    return [
        {id_field: value, "name": name, "description": description}
        for value, (name, description) in CHOICES[key].items()
    ]
