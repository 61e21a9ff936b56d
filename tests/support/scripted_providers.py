"""The scripted model behind each provider's wire format."""

import json

from aiohttp import web

from support.scripted_model import Asked, ScriptedModel


class ScriptedOllama(ScriptedModel):
    provider, prefix = "ollama", ""
    window = None

    async def handle(self, request):
        if request.path == "/api/ps" and self.window:
            return web.json_response({"models": [{"name": "scripted:latest", "context_length": self.window}]})
        return await super().handle(request)


class ScriptedResponses(ScriptedModel):
    path = "/v1/responses"

    def settings(self, serve, name="scripted", **more):
        return super().settings(serve, name, **{"api": "responses", **more})

    def read(self, body, headers):
        messages = []
        for item in [{"role": "user", "content": body["input"]}] if isinstance(body["input"], str) else body["input"]:
            if item.get("type") == "function_call_output":
                messages.append({"role": "tool", "content": item["output"]})
            elif "role" in item:
                content = item["content"]
                text = content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
                messages.append({"role": item["role"], "content": text})
        tools = [tool["name"] for tool in body.get("tools", [])]
        schema = (body.get("text") or {}).get("format", {}).get("schema")
        key = headers["Authorization"].removeprefix("Bearer ")
        return Asked(body, key, body.get("instructions") or "", messages, tools, schema)

    def write(self, reply):
        read, cached, written, reasoning = reply.tokens
        n = len(self.asked)
        output = (
            [{"type": "reasoning", "id": f"rs_{n}", "summary": [], "encrypted_content": "SIGNED"}] if reasoning else []
        )
        if reply.text:
            part = {"type": "output_text", "text": reply.text, "annotations": []}
            part = {"type": "refusal", "refusal": reply.text} if reply.ending == "refused" else part
            output.append(
                {"type": "message", "id": f"msg_{n}", "role": "assistant", "status": "completed", "content": [part]}
            )
        output += [
            {
                "type": "function_call",
                "id": f"fc_{n}_{i}",
                "call_id": f"call_{n}_{i}",
                "name": name,
                "arguments": json.dumps(args),
                "status": "completed",
            }
            for i, (name, args) in enumerate(reply.calls)
        ]
        blocked = reply.ending == "refused" and not reply.text
        reason = "max_output_tokens" if reply.ending == "cut_off" else "content_filter" if blocked else None
        return {
            "id": f"resp_{n}",
            "object": "response",
            "created_at": 0,
            "model": "scripted",
            "status": "incomplete" if reason else "completed",
            "incomplete_details": reason and {"reason": reason},
            "error": None,
            "output": output,
            "parallel_tool_calls": True,
            "tool_choice": "auto",
            "tools": [],
            "usage": {
                "input_tokens": read,
                "input_tokens_details": {"cached_tokens": cached, "cache_write_tokens": 0},
                "output_tokens": written,
                "output_tokens_details": {"reasoning_tokens": reasoning},
                "total_tokens": read + written,
            },
        }


class ScriptedAnthropic(ScriptedModel):
    provider, path, prefix = "anthropic", "/v1/messages", ""

    def read(self, body, headers):
        assert body["max_tokens"] and headers["anthropic-version"]
        messages = []
        for message in body["messages"]:
            content = message["content"]
            assert content, "the API refuses an empty message"
            for block in [{"type": "text", "text": content}] if isinstance(content, str) else content:
                if block["type"] == "text":
                    messages.append({"role": message["role"], "content": block["text"]})
                elif block["type"] == "tool_result":
                    messages.append({"role": "tool", "content": block["content"]})
        tools = [tool["name"] for tool in body.get("tools", []) if tool["input_schema"]]
        schema = body.get("output_config", {}).get("format", {}).get("schema")
        key = headers["Authorization"].removeprefix("Bearer ")
        return Asked(body, key, body.get("system", ""), messages, tools, schema)

    def write(self, reply):
        read, cached, written, reasoning = reply.tokens
        content = [{"type": "thinking", "thinking": "private", "signature": "SIGNED"}] if reasoning else []
        content += [{"type": "text", "text": reply.text}] if reply.text else []
        content += [
            {"type": "tool_use", "id": f"toolu_{len(self.asked)}_{number}", "name": name, "input": args}
            for number, (name, args) in enumerate(reply.calls)
        ]
        stop = {"cut_off": "max_tokens", "refused": "refusal", "done": "tool_use" if reply.calls else "end_turn"}
        return {
            "id": "msg_scripted",
            "type": "message",
            "role": "assistant",
            "model": "scripted",
            "content": content,
            "stop_reason": stop[reply.ending],
            "usage": {
                "input_tokens": read - cached,
                "cache_read_input_tokens": cached,
                "cache_creation_input_tokens": 0,
                "output_tokens": written,
                "output_tokens_details": {"thinking_tokens": reasoning},
            },
        }


class ScriptedGoogle(ScriptedModel):
    provider, path, prefix = "google", ":generateContent", ""

    def read(self, body, headers):
        messages = []
        for content in body["contents"]:
            for part in content["parts"]:
                if "text" in part:
                    role = "assistant" if content["role"] == "model" else "user"
                    messages.append({"role": role, "content": part["text"]})
                elif "functionResponse" in part:
                    response = part["functionResponse"]["response"]
                    messages.append({"role": "tool", "content": json.dumps(response.get("output", response))})
        system = "".join(part["text"] for part in body.get("systemInstruction", {}).get("parts", []))
        tools = [function["name"] for tool in body.get("tools", []) for function in tool["functionDeclarations"]]
        schema = body.get("generationConfig", {}).get("responseJsonSchema")
        return Asked(body, headers["x-goog-api-key"], system, messages, tools, schema)

    def refuse(self, broken):
        status, details = broken.status, []
        if status == 401:
            status, details = 400, [{"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": "API_KEY_INVALID"}]
        if broken.retry_after is not None:
            details = [{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": f"{broken.retry_after}s"}]
        error = {"code": status, "message": broken.message, "status": "SCRIPTED", "details": details}
        return web.json_response({"error": error}, status=status)

    def write(self, reply):
        read, cached, written, reasoning = reply.tokens
        parts = [{"text": "private", "thought": True}] if reasoning else []
        parts += [{"text": reply.text}] if reply.text else []
        parts += [
            {"functionCall": {"name": name, "args": args}, "thoughtSignature": "SIGNEDxx"} for name, args in reply.calls
        ]
        finish = {"cut_off": "MAX_TOKENS", "refused": "SAFETY", "done": "STOP"}[reply.ending]
        usage = {
            "promptTokenCount": read,
            "cachedContentTokenCount": cached,
            "candidatesTokenCount": written - reasoning,
            "thoughtsTokenCount": reasoning,
            "totalTokenCount": read + written,
        }
        if reply.ending == "refused" and not parts:
            return {"promptFeedback": {"blockReason": "SAFETY"}, "usageMetadata": usage}
        content = {"role": "model", "parts": parts} if parts else {"role": "model"}
        return {"candidates": [{"content": content, "finishReason": finish}], "usageMetadata": usage}


PROVIDERS = [ScriptedModel, ScriptedResponses, ScriptedAnthropic, ScriptedGoogle, ScriptedOllama]
