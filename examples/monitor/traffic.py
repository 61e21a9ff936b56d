"""Stands in for production: `python traffic.py VERSION FIRST LAST` serves the customers with those numbers."""

import json
import os
import sys
import time
from urllib.request import urlopen

import agent

import acerto

URL = os.environ.get("ACERTO_URL", "http://127.0.0.1:8765")


class Backend:
    """Every other order is delayed."""

    def __init__(self):
        self.calls = []

    def call(self, tool, id):
        reply = {"id": id, "status": "delayed" if int(id[2:]) % 2 else "shipped"}
        self.calls.append({"tool": tool, "args": {"id": id}, "reply": reply})
        return reply


def serve(number, version, monitor):
    """What a real service does for each request. False where the customer goes to a person instead."""
    if not monitor.allow(key=f"customer-{number}"):
        return False
    message, backend = f"Where is my order B-{number}?", Backend()
    reply = getattr(agent, version)(message, backend)
    monitor.record(message, reply, backend.calls, id=f"chat-{number}")
    return True


def graded(monitor):
    """Real customers come slower than the grading. These have to wait for it, to make the story repeatable."""
    monitor.flush(60)
    while True:
        with urlopen(f"{URL}/api/suites/parcels/monitor") as reply:
            if not (status := json.load(reply))["backlog"]:
                time.sleep(0.06)
                return status["switch"]["state"]
        time.sleep(0.01)


def main(version, first, last):
    monitor = acerto.Monitor(URL, "parcels", version=version, timeout=10)
    served, numbers = 0, range(int(first), int(last) + 1)
    for number in numbers:
        if serve(number, version, monitor):
            served += 1
            graded(monitor)
    print(f"{version} served {served} of {len(numbers)} customers. The switch is {graded(monitor)}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
