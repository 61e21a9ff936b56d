"""A real Ollama server on loopback, with SmolLM2-360M-Instruct loaded as `smol`."""

import os
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

from support.servers import free_port, wait_for_port

MODELFILE = Path(__file__).with_name("smol.Modelfile")


@contextmanager
def ollama_serving(program, weights, home):
    """Gives the server's URL. The model is imported into `home` once, and found there afterwards."""
    port = free_port()
    home.mkdir(parents=True, exist_ok=True)
    env = {
        "PATH": os.environ["PATH"],
        "HOME": str(home),
        "OLLAMA_HOST": f"127.0.0.1:{port}",
        "OLLAMA_NO_CLOUD": "1",
        "OLLAMA_CONTEXT_LENGTH": "4096",
    }
    with (home / "serve.log").open("w") as log:
        server = subprocess.Popen([program, "serve"], env=env, stdout=log, stderr=log, start_new_session=True)
    try:
        wait_for_port(port)
        recipe, wanted = home / "Modelfile", MODELFILE.read_text().replace("FROM .", f"FROM {weights}", 1)
        known = subprocess.run([program, "show", "smol"], env=env, capture_output=True).returncode == 0
        if not (known and recipe.exists() and recipe.read_text() == wanted):
            recipe.write_text(wanted)
            subprocess.run([program, "create", "smol", "-f", recipe], env=env, check=True, capture_output=True)
        yield f"http://127.0.0.1:{port}"
    finally:
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()
