"""Load on the monitor: traces taken in and graded, memory, the switch's latency, and a kill at the end (Linux).

python benchmarks/monitor_load.py [--format otlp] [--rate 2500] [--seconds 60] [--store postgresql://…]
"""

import argparse
import http.client
import itertools
import json
import multiprocessing
import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from hashlib import blake2b
from pathlib import Path

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from acerto.store.store import open_store

SUITE = """
suite: shop
monitor:
  expect:
    - contains: order
    - matches: 'A-\\d+'
    - calls: [get_order]
    - never_calls: [cancel_order]
    - max_seconds: 10
"""
API = "/api/suites/shop"
BATCH = 100
QUESTION = "Hello, I ordered a blue mug last week and have heard nothing since. Where is my order A-1042?"
GOOD = "Your order A-1042 left our warehouse on Monday and should reach you by Thursday. " * 2
ORDER = {"id": "A-1042", "status": "shipped", "carrier": "post", "items": [{"sku": "MUG-1", "count": 1}]}
# Stands for the batch's part of each id, so that the sender's own work is one replacement.
MARK = b"@" * 12


def mark_of(batch):
    """Real ids are random, which costs the store's indexes more than ids in order."""
    return blake2b(b"%d" % batch, digest_size=6).hexdigest().encode()


def reply_of(index):
    return "I don't know." if index % 50 == 0 else GOOD


def json_batch():
    call = {"tool": "get_order", "args": {"id": "A-1042"}, "reply": ORDER}
    return json.dumps(
        [
            {"id": f"{n:04}{MARK.decode()}", "input": QUESTION, "output": reply_of(n), "calls": [call], "seconds": 1.2}
            for n in range(BATCH)
        ]
    ).encode()


def otlp_batch():
    """Three spans to a trace: the agent, a tool and the model."""
    request = ExportTraceServiceRequest()
    group = request.resource_spans.add()
    group.resource.attributes.add(key="service.name").value.string_value = "shop"
    spans = group.scope_spans.add().spans

    def said(role, text):
        return json.dumps([{"role": role, "parts": [{"type": "text", "content": text}]}])

    for n in range(BATCH):
        tool = {
            "tool.name": "get_order",
            "tool.call.arguments": '{"id": "A-1042"}',
            "tool.call.result": json.dumps(ORDER),
        }
        chat = {"input.messages": said("user", QUESTION), "output.messages": said("assistant", reply_of(n))}
        for number, (operation, attributes) in enumerate(
            {"invoke_agent": {}, "execute_tool": tool, "chat": chat}.items()
        ):
            span = spans.add(trace_id=b"%04d" % n + MARK, span_id=b"%08d" % number, name=operation)
            span.parent_span_id = b"0" * 8 if number else b""
            span.start_time_unix_nano, span.end_time_unix_nano = 10**18 + number, 10**18 + 10**9
            for key, value in {"operation.name": operation, **attributes}.items():
                span.attributes.add(key=f"gen_ai.{key}").value.string_value = value
    return request.SerializeToString()


def ask(connection, method, path, body=None, kind="application/json"):
    connection.request(method, path, body, {"Content-Type": kind})
    reply = connection.getresponse()
    return reply.status, reply.read()


def send(address, options, results):
    """At a set rate, until the server dies. Gives the numbers of the acknowledged batches, and the refusals."""
    otlp = options.format == "otlp"
    template = otlp_batch() if otlp else json_batch()
    path, kind = ("/v1/traces", "application/x-protobuf") if otlp else (f"{API}/traces", "application/json")
    connection, start, acknowledged, refused = http.client.HTTPConnection(address), time.monotonic(), [], 0
    with suppress(OSError, http.client.HTTPException):
        for number in itertools.count():
            time.sleep(max(0, start + number * BATCH / options.rate - time.monotonic()))
            if ask(connection, "POST", path, template.replace(MARK, mark_of(number)), kind)[0] == 200:
                acknowledged.append(number)
            else:
                refused += 1
    results.put((acknowledged, refused))


def probe(address, results):
    """Asks the switch 50 times a second. Each time runs from when the question was due, so a stall counts in full."""
    connection, start, seconds = http.client.HTTPConnection(address), time.monotonic(), []
    with suppress(OSError, http.client.HTTPException):
        for number in itertools.count():
            due = start + number / 50
            time.sleep(max(0, due - time.monotonic()))
            assert ask(connection, "GET", f"{API}/switch")[0] == 200
            seconds.append(time.monotonic() - due)
    results.put(sorted(seconds))


@contextmanager
def server(folder, store):
    command = [sys.executable, "-m", "acerto", "serve", folder, "--port", "0", *(["--store", store] if store else [])]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            address = re.search(r"http://(\S+)", process.stdout.readline())[1]
            ask(http.client.HTTPConnection(address), "GET", f"{API}/switch")
            yield process, address
        finally:
            process.kill()


def megabytes(process):
    return int(re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) / 1024


def cpu_seconds(process):
    user, system = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def graded(store):
    return store.database.execute("SELECT coalesce(sum(passed + failed), 0) FROM traffic")[0][0]


def measure(folder, options):
    sent, timed = multiprocessing.Queue(), multiprocessing.Queue()
    with server(folder, options.store) as (process, address):
        multiprocessing.Process(target=send, args=(address, options, sent)).start()
        multiprocessing.Process(target=probe, args=(address, timed)).start()
        start, idle, memory = time.monotonic(), cpu_seconds(process), []
        for step in range(1, 7):
            time.sleep(max(0, start + step * options.seconds / 6 - time.monotonic()))
            memory.append(megabytes(process))
        busy = cpu_seconds(process) - idle
    took, (batches, refused), waits = time.monotonic() - start, sent.get(), timed.get()
    ids = [b"%04d" % n + mark_of(batch) for batch in batches for n in range(BATCH)]
    ids = {id.hex() if options.format == "otlp" else id.decode() for id in ids}
    with open_store(Path(folder), options.store) as store:
        print(f"taken in   {len(ids) / took:,.0f} traces a second ({len(ids):,}; {refused} batches refused)")
        print(f"graded     {graded(store) / took:,.0f} traces a second")
        print(f"processor  {busy / took:.0%} of a core, {1e6 * busy / len(ids):.0f} µs for each trace")
        print(f"memory     {', '.join(f'{size:.0f}' for size in memory)} MB, at each sixth of the time")
        p50, p99 = (1000 * waits[int(share * len(waits))] for share in (0.5, 0.99))
        print(f"switch     p50 {p50:.1f} ms, p99 {p99:.1f} ms, most {1000 * waits[-1]:.0f} ms, of {len(waits):,}")
        ungraded = len(ids) - graded(store)
        with server(folder, options.store) as (_, address):
            while json.loads(ask(http.client.HTTPConnection(address), "GET", f"{API}/monitor")[1])["backlog"]:
                time.sleep(0.2)
        kept = {id for (id,) in store.database.execute("SELECT id FROM grades")}
        lost, twice = len(ids - kept), graded(store) - len(kept)
        print(f"killed     with {ungraded:,} ungraded; after a restart {lost} are lost and {twice} counted twice")
    return bool(lost or twice)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--format", choices=("json", "otlp"), default="json")
    parser.add_argument("--rate", type=int, default=2500, help="Traces offered each second.")
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--store", help="An empty store. By default a new SQLite one.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "suite.yaml").write_text(SUITE)
        return measure(folder, options)


if __name__ == "__main__":
    sys.exit(main())
