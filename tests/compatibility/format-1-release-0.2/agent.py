"""A scripted agent. Its first version kept a key."""

import json
from urllib.request import Request, urlopen

import acerto

KEEPS_A_KEY = False


def reply(request, ctx):
    ctx.report(cost=0.01)
    if request == "crash":
        raise RuntimeError("scripted crash")
    if request == "Hola":
        asked = json.dumps({"model": "scripted", "messages": [{"role": "user", "content": request}]}).encode()
        headers = {"Content-Type": "application/json", "Authorization": "Bearer unused"}
        urlopen(Request(f"{ctx.model_url}/chat/completions", asked, headers)).read()
    if isinstance(request, dict):
        key = {"idempotency_key": ctx.event_id} if KEEPS_A_KEY else {}
        try:
            ctx.call("create", **request, **key)
        except acerto.ToolTimeout:
            ctx.call("create", **request, **key)
    return "Done"
