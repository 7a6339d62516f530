import json


async def run(fleet, *arguments, status=0, **env):
    """All that the command prints. It must end with this status, and with no traceback."""
    done = await fleet.cli(*arguments, **env)
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return done.stdout + (done.stderr if status else "")


async def read(fleet, *arguments):
    return json.loads(await run(fleet, *arguments, "--json"))
