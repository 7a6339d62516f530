import asyncio
import inspect


async def until(condition, timeout=15):
    """The first truthy value of something that cannot announce its changes."""
    async with asyncio.timeout(timeout):
        while True:
            value = condition()
            if value := await value if inspect.isawaitable(value) else value:
                return value
            await asyncio.sleep(0.01)
