"""A real S3 server on loopback: SeaweedFS."""

import json
import socket
import subprocess
import sys
from contextlib import asynccontextmanager
from urllib.parse import quote

from tests.support.waiting import until
from threadfleet.local_redis import free_port
from threadfleet_core import tools
from threadfleet_core.errors import SetupError

KEY, SECRET = "tester", "a/secret+for-tests"


def ensure_seaweedfs():
    folder = tools.tools_dir() / "seaweedfs"
    if not tools.is_complete(folder):
        subprocess.run([sys.executable, "-m", "threadfleet.conda", "seaweedfs 4.*", folder])
        if not (folder / "bin/weed").exists():
            raise SetupError("Could not fetch seaweedfs from conda-forge. Check the network.")
        (folder / tools.COMPLETE).touch()
    return folder / "bin/weed"


@asynccontextmanager
async def s3_server(folder):
    """Yields the URL of a bucket. SeaweedFS makes it at an admin's first write."""
    folder.mkdir()
    login = {"accessKey": KEY, "secretKey": SECRET}
    identity = {"name": KEY, "credentials": [login], "actions": ["Admin", "Read", "Write", "List"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    parts = ("master", "volume", "filer", "s3")
    ports = {f"{part}.port{kind}": free_port() for part in parts for kind in ("", ".grpc")}
    command = [ensure_seaweedfs(), "mini", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"]
    command += ["-master.telemetry=false", "-webdav=false", "-admin.ui=false", "-s3.port.iceberg=0"]
    command += [f"-admin.port={free_port()}", f"-admin.port.grpc={free_port()}"]
    command += ["-s3.config=s3.json", *(f"-{name}={port}" for name, port in ports.items())]
    command += ["-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"]
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(  # noqa: ASYNC220
            command, cwd=folder, env={"HOME": str(folder)}, stdout=log, stderr=log
        )
    try:
        await until(lambda: _listens(ports["s3.port"]), 30)
        yield f"http://{KEY}:{quote(SECRET, safe='')}@127.0.0.1:{ports['s3.port']}/snapshots"
    finally:
        process.kill()
        process.wait()


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
