"""Start the triage webhook on a free port, run the suite against it, and exit by the verdict.

python gate.py [--broken | --down] [any option of `acerto run`]
"""

import os
import subprocess
import sys
import threading
from pathlib import Path

from server import Server

options = [word for word in sys.argv[1:] if word not in ("--broken", "--down")]
broken = "--broken" in sys.argv
server = Server(0, broken)
if "--down" in sys.argv:
    server.server_close()
else:
    threading.Thread(target=server.serve_forever, daemon=True).start()

suite = os.path.relpath(Path(__file__).with_name("suite.yaml"))
label = ["--agent-version", "broken"] if broken else []
command = [sys.executable, "-m", "acerto", "run", suite, *label, *options]
sys.exit(subprocess.call(command, env={**os.environ, "TRIAGE_URL": server.url}))
