"""A scripted model behind the chat-completions API. It is a function of the request, and no language model.

model = ScriptedModel(lambda asked: "Hello")    # or a list of replies, whose last one repeats
settings = model.settings(serve)                # {"model": …, "base_url": …}, for `agent` or `judge`
"""

import inspect
import json
from dataclasses import dataclass, field

from aiohttp import web


@dataclass
class Reply:
    text: str = ""
    # Pairs of a tool's name and its arguments.
    calls: list = field(default_factory=list)
    # "done", "cut_off" or "refused".
    ending: str = "done"
    # All the input, the cached part of it, all the output, and the reasoning part of that.
    tokens: tuple = (100, 0, 20, 0)


@dataclass
class Broken:
    status: int
    message: str = "scripted failure"
    retry_after: object = None


def call(tool, /, **args):
    return Reply(calls=[(tool, args)])


def verdict(passed, reason="scripted"):
    return {"reason": reason, "pass": passed}


@dataclass
class Asked:
    body: dict
    key: str
    system: str
    # Each with a `role` of user, assistant or tool, and its `content` as text.
    messages: list
    tools: list
    schema: dict | None

    @property
    def said(self):
        """The user's last message."""
        return next(m["content"] for m in reversed(self.messages) if m["role"] == "user")

    @property
    def results(self):
        """What tools have answered since the user's last message."""
        last = max(index for index, m in enumerate(self.messages) if m["role"] == "user")
        return [json.loads(m["content"]) for m in self.messages[last:] if m["role"] == "tool"]

    @property
    def text(self):
        return "\n".join([self.system, *(m["content"] or "" for m in self.messages)])


class ScriptedModel:
    """The script gives text, a dict (sent as JSON text), a Reply, a Broken or an aiohttp response."""

    provider, path, prefix = "openai", "/v1/chat/completions", "/v1"

    def __init__(self, script):
        self.script = script
        self.asked = []

    def settings(self, serve, name="scripted", **more):
        return {"model": f"{self.provider}:{name}", "base_url": serve(self.handle) + self.prefix, **more}

    async def handle(self, request):
        if not request.path.endswith(self.path):
            return web.json_response({"error": {"message": f"no route {request.path}"}}, status=404)
        asked = self.read(await request.json(), request.headers)
        self.asked.append(asked)
        script = self.script
        reply = script(asked) if callable(script) else script[min(len(self.asked), len(script)) - 1]
        if inspect.isawaitable(reply):
            reply = await reply
        if isinstance(reply, web.StreamResponse):
            return reply
        if isinstance(reply, Broken):
            return self.refuse(reply)
        if not isinstance(reply, Reply):
            reply = Reply(reply if isinstance(reply, str) else json.dumps(reply, ensure_ascii=False))
        return web.json_response(self.write(reply))

    def read(self, body, headers):
        system = "".join(m["content"] for m in body["messages"] if m["role"] == "system")
        messages = [m for m in body["messages"] if m["role"] != "system"]
        tools = [tool["function"]["name"] for tool in body.get("tools", [])]
        schema = body.get("response_format", {}).get("json_schema", {}).get("schema")
        return Asked(body, headers["Authorization"].removeprefix("Bearer "), system, messages, tools, schema)

    def refuse(self, broken):
        headers = {} if broken.retry_after is None else {"Retry-After": str(broken.retry_after)}
        body = {"type": "error", "error": {"type": "scripted_error", "message": broken.message}}
        return web.json_response(body, status=broken.status, headers=headers)

    def write(self, reply):
        message = {"role": "assistant", "content": reply.text or None, "refusal": None}
        finish = "length" if reply.ending == "cut_off" else "tool_calls" if reply.calls else "stop"
        if reply.ending == "refused":
            message |= {"content": None, "refusal": reply.text or None}
            finish = "stop" if reply.text else "content_filter"
        if reply.calls:
            message["tool_calls"] = [
                {
                    "id": f"call_{len(self.asked)}_{number}",
                    "type": "function",
                    "function": {"name": name, "arguments": args if isinstance(args, str) else json.dumps(args)},
                }
                for number, (name, args) in enumerate(reply.calls)
            ]
        read, cached, written, reasoning = reply.tokens
        return {
            "id": "chatcmpl-scripted",
            "object": "chat.completion",
            "created": 0,
            "model": "scripted",
            "choices": [{"index": 0, "message": message, "finish_reason": finish}],
            "usage": {
                "prompt_tokens": read,
                "completion_tokens": written,
                "total_tokens": read + written,
                "prompt_tokens_details": {"cached_tokens": cached},
                "completion_tokens_details": {"reasoning_tokens": reasoning},
            },
        }
