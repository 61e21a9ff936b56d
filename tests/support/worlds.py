"""A small shop, and ways to act in it through each door."""

import asyncio
import json
from http.client import HTTPConnection, HTTPException
from urllib.parse import urlsplit

import pytest

import acerto
from acerto import ToolError, ToolTimeout

LISTINGS = [
    {"id": "L1", "account": "A1", "title": "Blue mug", "price": 12},
    {"id": "L2", "account": "A2", "title": "Blue mug", "price": 13},
]
PRICED = {"price": {"exclusiveMinimum": 0}}
TOOLS = {
    "get": {"get": "listings"},
    "find": {"list": "listings"},
    "create": {"create": "listings", "idempotency": True, "rules": PRICED},
    "create_plain": {"create": "listings"},
    "update": {"update": "listings", "rules": PRICED},
    "delete": {"delete": "listings"},
    "update_many": {"batch": "update"},
    "create_many": {"batch": "create"},
    "email": {"action": True},
    "quote": {"sample": {"days": 3}},
}


def shop(tools=None, **more):
    return {"state": {"listings": LISTINGS}, "tools": TOOLS | (tools or {}), **more}


def play(script, world=None, timeout=120, breaks=False, **case):
    """The one trial of an agent that runs `script(ctx)`. Unless it `breaks`, what it raises fails the test."""
    failures = []

    def agent(input, ctx):
        try:
            return script(ctx)
        except BaseException as failure:
            failures.append(failure)
            raise

    case = {"input": "go", "expect": {"max_seconds": 1000}, **case}
    if "steps" in case:
        del case["input"]
    report = acerto.run({"agent": {"python": agent}, "world": world or shop(), "timeout": timeout, "cases": [case]})
    if failures and not breaks:
        raise failures[0]
    return report.cases[0].trials[0]


def refusal(call, *args, **kwargs):
    try:
        call(*args, **kwargs)
    except ToolError as error:
        return error
    raise AssertionError("the call was not refused")


def request(method, url, body=None, headers=None):
    """Status, parsed body and headers, from a client that never retries."""
    parts = urlsplit(url)
    connection = HTTPConnection(parts.netloc, timeout=120)
    try:
        data = body if body is None or isinstance(body, bytes) else json.dumps(body)
        target = parts.path + (f"?{parts.query}" if parts.query else "")
        connection.request(method, target, data, {"Content-Type": "application/json", **(headers or {})})
        response = connection.getresponse()
        return response.status, json.loads(response.read() or "null"), response.headers
    finally:
        connection.close()


def in_process(ctx):
    return ctx.call


def over_http(ctx):
    def call(tool, /, **args):
        try:
            status, body, headers = request("POST", f"{ctx.world_url}/tools/{tool}", args)
        except (OSError, HTTPException):
            raise ToolTimeout from None
        except ValueError:
            raise ToolError("cut off", 502, code="malformed") from None
        if status == 504:
            raise ToolTimeout
        if status >= 400:
            wait = float(headers["Retry-After"]) if "Retry-After" in headers else None
            raise ToolError(body["error"]["message"], status, code=body["error"]["code"], retry_after=wait)
        return body

    return call


def over_mcp(ctx):
    from mcp import Client, MCPError, types

    async def exchange(tool, args):
        async with Client(ctx.mcp_url) as client:
            try:
                return await client.call_tool(tool, args)
            except MCPError as error:
                return error

    def call(tool, /, **args):
        result = asyncio.run(exchange(tool, args))
        if isinstance(result, MCPError):
            raise ToolError("cut off", 502, code="malformed") if result.code == types.PARSE_ERROR else ToolTimeout
        body = json.loads(result.content[0].text)
        if not result.is_error:
            return body
        error = body["error"]
        if error["status"] == 504:
            raise ToolTimeout
        raise ToolError(error["message"], error["status"], code=error["code"], retry_after=error.get("retry_after"))

    return call


def problems(world, **case):
    """What is said of a suite with this world and case."""
    with pytest.raises(acerto.SuiteError) as raised:
        play(lambda ctx: "", world, **case)
    return str(raised.value)


def writes(trial):
    return [(write.kind, write.collection, write.id) for call in trial.calls for write in call.writes]
