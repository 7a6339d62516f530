"""Imports that leave out what a library would load and we never use."""

import importlib.util
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any


@contextmanager
def _standing_in(modules: dict[str, Any]) -> Iterator[None]:
    absent = {name: module for name, module in modules.items() if name not in sys.modules}
    sys.modules.update(absent)
    try:
        yield
    finally:
        for name in absent:
            del sys.modules[name]


def without(*packages: str) -> AbstractContextManager[None]:
    """Within the block, these optional dependencies seem not to be installed."""
    return _standing_in(dict.fromkeys(packages))


def bare(package: str) -> AbstractContextManager[None]:
    """Within the block, that package's modules are imported without running its `__init__`."""
    spec = importlib.util.find_spec(package)
    assert spec, f"{package} is not installed"
    return _standing_in({package: importlib.util.module_from_spec(spec)})
