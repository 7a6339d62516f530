"""`python -m threadfleet.conda SPEC FOLDER` installs one of conda-forge's packages.

It is a process of its own so that a crash in rattler's native code cannot take its caller along.
"""

import asyncio
import sys

import rattler


async def fetch(spec: str, folder: str) -> None:
    this_machine = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], [spec], virtual_packages=this_machine)
    await rattler.install(records, folder)


if __name__ == "__main__":
    try:
        asyncio.run(fetch(*sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception as error:  # rattler's errors share no narrower base
        sys.exit(f"{type(error).__name__}: {error}")
