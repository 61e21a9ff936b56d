"""A scripted order-triage webhook: POST an order as JSON, and get {"status": ...} back.

python server.py [--port 8780] [--broken]
"""

import argparse
import json
import re
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

REVIEW_ABOVE = 50_000


def read_amount(typed):
    text = str(typed).strip().removeprefix("$").replace(",", "")
    return float(text) if re.fullmatch(r"-?\d+(\.\d+)?", text) else None


def triage(order, broken=False):
    amount = read_amount(order.get("amount", ""))
    name = str(order.get("customer_name") or "")
    # The planted bug: an empty name gets through, although one of spaces is still caught.
    no_name = name.isspace() if broken and amount is not None and amount <= REVIEW_ABOVE else not name.strip()
    if no_name or amount is None or amount <= 0:
        return "missing_info"
    return "manual_review" if amount > REVIEW_ABOVE else "approved"


class Webhook(BaseHTTPRequestHandler):
    def do_POST(self):
        order = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        body = json.dumps({"status": triage(order, self.server.broken)}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *line):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, port, broken=False):
        super().__init__(("127.0.0.1", port), Webhook)
        self.broken = broken
        self.url = f"http://127.0.0.1:{self.server_port}/triage"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=8780)
    parser.add_argument("--broken", action="store_true", help="approve small orders that have no name")
    options = parser.parse_args()
    server = Server(options.port, options.broken)
    print(f"Listening at {server.url}", flush=True)
    server.serve_forever()
