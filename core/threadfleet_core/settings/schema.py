"""What the models expect at a key."""

from collections.abc import Iterator
from typing import Any, get_args, get_origin

from pydantic import SecretStr
from pydantic.fields import FieldInfo

from threadfleet_core.settings.fleet import Settings
from threadfleet_core.settings.values import Group

Key = tuple[str, ...]
"""The path to a setting, such as ("limits", "max_sessions")."""

ANY_NAME = "<name>"
# An agent's settings that are not secrets themselves, but where people put theirs.
_MAY_HOLD_SECRETS = {"command", "env", "files", "login", "set_env"}


def type_at(key: Key) -> Any:
    """The annotation, or None where there is no such setting."""
    found: Any = Settings
    for part in key:
        if is_group(found) and part in found.model_fields:
            found = found.model_fields[part].annotation
        elif get_origin(found) is dict:
            found = get_args(found)[1]
        else:
            return None
    return found


def is_group(annotation: Any) -> bool:
    return isinstance(annotation, type) and issubclass(annotation, Group)


def is_table(annotation: Any) -> bool:
    return is_group(annotation) or get_origin(annotation) is dict


def is_list(annotation: Any) -> bool:
    return get_origin(annotation) is tuple


def is_secret(key: Key) -> bool:
    annotation = type_at(key)
    return SecretStr in (annotation, *get_args(annotation)) or bool(_MAY_HOLD_SECRETS & set(key))


def fields(group: type[Group] = Settings, at: Key = ()) -> Iterator[tuple[Key, FieldInfo]]:
    """Every setting and table below a group, with `ANY_NAME` where the operator picks a name."""
    for name, field in group.model_fields.items():
        key = (*at, name)
        yield key, field
        for table in (key, (*key, ANY_NAME)):
            if is_group(inner := type_at(table)):
                yield from fields(inner, table)
