"""A real store with a password, on this machine. $REDIS_SERVER may name valkey-server."""

import os
import shutil
import subprocess
import time
from contextlib import suppress

import pytest
import redis

from scripts.serving import free_port

PASSWORD = "hunter2hunter2"


def require(program):
    if not shutil.which(program, path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed")
    return program


class RedisServer:
    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        self.url = f"redis://:{PASSWORD}@127.0.0.1:{self.port}/0"
        self.client = redis.Redis.from_url(self.url)

    def start(self):
        program = require(os.environ.get("REDIS_SERVER", "redis-server"))
        options = f"--bind 127.0.0.1 --port {self.port} --requirepass {PASSWORD} --appendonly yes"
        self.process = subprocess.Popen(
            [program, *options.split()], cwd=self.folder, stdout=subprocess.DEVNULL
        )
        while self.process.poll() is None:
            with suppress(redis.ConnectionError):
                self.client.dbsize()
                return self
            time.sleep(0.05)
        raise RuntimeError(f"{program} ended before it listened.")

    def kill(self, *_):
        self.process.kill()
        self.process.wait()

    __enter__, __exit__ = start, kill
