"""Timing whole processes."""

import os
import signal
import subprocess
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.speed.tools import Tool, environment
from benchmarks.speed.workloads import Workload


class Measure(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float
    # Its figures are then only what it had reached.
    cut_off: bool = False
    runs: int = 1


def run_process(command: list[str], folder: Path, home: Path, cut_off: float) -> tuple[Measure, str, int]:
    """What it used, what it printed, and its exit code."""
    stopped = threading.Event()

    def stop() -> None:
        stopped.set()
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)

    with tempfile.TemporaryFile("w+", errors="replace") as log:
        streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
        began = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, env=environment(home), start_new_session=True, **streams)
        timer = threading.Timer(cut_off, stop)
        timer.start()
        try:
            _, process.returncode, used = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - began
        except BaseException:
            stop()
            raise
        finally:
            timer.cancel()
        log.seek(0)
        measured = Measure(seconds, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024, stopped.is_set())
        return measured, log.read(), process.returncode


def measure(tool: Tool, workload: Workload, port: int, home: Path, cut_off: float) -> Measure:
    """One run in an empty folder. A wrong count of passes ends the benchmark."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        command = tool.prepare(folder, workload, f"http://127.0.0.1:{port}/{workload.milliseconds}")
        measured, output, _ = run_process(command, folder, home, cut_off)
        if not measured.cut_off and (passes := tool.passes(output, folder, workload)) != workload.passes:
            wrong = f"{tool.name} counted {passes} passes in {workload.title}, and there are {workload.passes}."
            raise SystemExit(f"{output[-3000:]}\n{wrong}")
    return measured


def medians(measures: list[Measure]) -> Measure:
    seconds, cpu_seconds, megabytes, cut_off, _ = zip(*measures, strict=True)
    return Measure(median(seconds), median(cpu_seconds), median(megabytes), any(cut_off), len(measures))
