"""The variables in `./.env`, and in the environment."""

import io
import os
from pathlib import Path

from dotenv.parser import parse_stream

from threadfleet_core.errors import SetupError

DOTENV = Path(".env")


def environment() -> dict[str, str]:
    """This process's variables, over those in `./.env`."""
    return read_dotenv() | dict(os.environ)


def variable(name: str) -> str | None:
    return os.environ[name] if name in os.environ else read_dotenv().get(name)


def read_dotenv() -> dict[str, str]:
    # `dotenv_values` would skip a broken line, and expand a `${...}` inside a password.
    text = read_text(DOTENV) if DOTENV.is_file() else ""
    variables = {}
    for entry in parse_stream(io.StringIO(text)):
        if entry.key and entry.value is not None:
            variables[entry.key] = entry.value
        elif entry.key or entry.error:
            raw = entry.original.string
            line = entry.original.line + raw.removesuffix(raw.lstrip()).count("\n")
            raise SetupError(f"{DOTENV}, line {line}: write NAME=value, and close any quotes.")
    return variables


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise SetupError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise SetupError(f"Cannot read {path}: {error.strerror}.") from None
