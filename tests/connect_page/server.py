import json
import os
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.request import urlopen


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        text = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
        urlopen(f"https://api.shop.test/orders/{text.split()[-1]}/refund", b"amount=30").close()
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"It is refunded.")


HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
