"""The backends of this process, by name. One is never used in place of another."""

from importlib.metadata import entry_points

from threadfleet_core.errors import AgentFailure, Cause
from threadfleet_core.markdown import code
from threadfleet_workers.backends.interface import Backend, Health

ENTRY_POINTS = "threadfleet.backends"


class Registry:
    """Installed backends, ours included, are loaded from their entry points on first use."""

    def __init__(self) -> None:
        self.health: dict[str, Health] = {}
        """What each reported when it was last checked."""
        self._installed = {each.name: each for each in entry_points(group=ENTRY_POINTS)}
        self._loaded: dict[str, Backend] = {}

    def names(self) -> list[str]:
        return sorted({*self._installed, *self._loaded})

    def register(self, name: str, backend: Backend) -> None:
        self._loaded[name] = backend

    def unregister(self, name: str) -> None:
        self._installed.pop(name, None)
        self._loaded.pop(name, None)

    def get(self, name: str) -> Backend | None:
        if name not in self._loaded and name in self._installed:
            self._loaded[name] = self._installed[name].load()()
        return self._loaded.get(name)

    def require(self, name: str) -> Backend:
        if backend := self.get(name):
            return backend
        raise AgentFailure(Cause.BACKEND_MISSING, hint=f"There is no backend {code(name)}.")

    async def check(self, name: str) -> Health:
        self.health[name] = await self.require(name).health()
        return self.health[name]

    async def recheck(self, name: str, *, has_worked: bool) -> None:
        """Checks it again if what it has just done belies its last report."""
        if name in self.health and self.health[name].ok != has_worked:
            await self.check(name)

    async def close(self) -> None:
        for backend in self._loaded.values():
            await backend.close()
