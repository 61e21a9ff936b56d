"""A real Dask scheduler and its worker processes, on loopback only and with no dashboard."""

import os
import subprocess
import sys
from contextlib import contextmanager

from support.servers import free_port, wait_for_port, wait_until

# Programs and not `dask scheduler`, which serves its status routes on every interface unless told otherwise.
_SERVE = """
import asyncio, sys
from distributed import Scheduler, Worker

async def serve(kind, port):
    quiet = {"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0"}
    if kind == "scheduler":
        node = Scheduler(port=int(port), **quiet)
    else:
        node = Worker(f"tcp://127.0.0.1:{port}", nthreads=3, memory_limit=0, local_directory=".", **quiet)
    async with node:
        open("ready", "w").close()
        await node.finished()

asyncio.run(serve(*sys.argv[1:]))
"""


class DaskCluster:
    def __init__(self, folder):
        self._folder = folder
        self._port = free_port()
        self.address = f"tcp://127.0.0.1:{self._port}"
        self.processes = []
        self.workers = []

    def _start(self, kind, env):
        home = self._folder / f"{kind}-{len(self.processes)}"
        home.mkdir()
        with (home / "log").open("w") as log:
            command = [sys.executable, "-c", _SERVE, kind, str(self._port)]
            process = subprocess.Popen(command, cwd=home, env={**os.environ, **env}, stdout=log, stderr=log)
        self.processes.append(process)
        return home / "ready"

    def start_scheduler(self):
        self._start("scheduler", {})
        self.scheduler = self.processes[-1]
        wait_for_port(self._port)

    def add_workers(self, count, env):
        signs = [self._start("worker", env) for _ in range(count)]
        self.workers += self.processes[-count:]
        wait_until(lambda: all(sign.exists() for sign in signs), what="the workers")

    def unpacked_jobs(self):
        return list(self._folder.glob("worker-*/**/acerto-*"))


@contextmanager
def dask_cluster(folder, workers=2, env=None):
    cluster = DaskCluster(folder)
    try:
        cluster.start_scheduler()
        if workers:
            cluster.add_workers(workers, env or {})
        yield cluster
    finally:
        for process in cluster.processes:
            process.kill()
            process.wait()
