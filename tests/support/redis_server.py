"""A real Redis on loopback that a test may stop, kill and start again."""

import subprocess
import time
from contextlib import suppress

import redis

from threadfleet.local_redis import free_port
from threadfleet_core.tools import find_redis_server

PASSWORD = "redis-password-for-tests"


class RedisServer:
    def __init__(self, folder, *options, server=None):
        folder.mkdir(parents=True, exist_ok=True)
        self.port = free_port()
        self.url = f"redis://:{PASSWORD}@127.0.0.1:{self.port}"
        self.client = redis.Redis.from_url(self.url, decode_responses=True)
        self.process = None
        self._folder, self._options, self._server = folder, options, server or find_redis_server()

    def start(self):
        command = [self._server, "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        command += ["--requirepass", PASSWORD, "--masterauth", PASSWORD, "--logfile", "redis.log"]
        self.process = subprocess.Popen([*command, *self._options], cwd=self._folder)
        while self.process.poll() is None:
            with suppress(redis.ConnectionError):
                self.client.ping()
                return self
            time.sleep(0.005)
        raise RuntimeError((self._folder / "redis.log").read_text())

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.client.connection_pool.disconnect()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()
