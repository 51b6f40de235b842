"""A strict stand-in for hosted models: it refuses what they refuse, and signs its reasoning with its prefix."""

import itertools
import json
import threading
from collections import deque
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support.provider_rules import Rejected, check, require, signature_for

_PATHS = {"/messages": "anthropic", "/completions": "openai", "/responses": "responses", ":generateContent": "gemini"}


@dataclass(frozen=True)
class Say:
    """What the model does next. `calls` are (name, arguments) pairs."""

    text: str = ""
    calls: tuple = ()
    cut_off: bool = False
    """It stops after its reasoning."""
    refuse: bool = False


class Provider:
    """Queue replies in `script`. OpenAI's call ids restart in every reply, as they do with some real models."""

    def __init__(self):
        self.script, self.requests, self.url = deque(), [], ""
        self._numbers = itertools.count(1)

    def respond(self, format, request):
        check(format, request, signatures=True)
        self.requests.append(request)
        say = self.script.popleft() if self.script else Say("Done.")
        require(not say.refuse, "refused, as scripted")
        calls = [(f"call_{at}", name, arguments) for at, (name, arguments) in enumerate(say.calls)]
        return getattr(self, f"_{format}")(request, say, calls, next(self._numbers))

    def message(self, format, request):
        """The reply as a list of plain messages, with no package in between."""
        reply = self.respond(format, {**request, "thinking": {"type": "adaptive"}})
        if format == "anthropic":
            return [{"role": "assistant", "content": reply["content"]}]
        if format == "responses":
            return reply["output"]
        return [reply["choices"][0]["message"] if format == "openai" else reply["candidates"][0]["content"]]

    def llm(self, format):
        """Calls the provider through its own package."""
        if format == "anthropic":
            create = self._anthropic_client.messages.create
            return lambda **request: create(model="mock", max_tokens=99, thinking={"type": "adaptive"}, **request)
        if format == "gemini":
            return lambda **request: self._gemini_client.models.generate_content(model="mock", **request)
        api = self._openai_client.responses if format == "responses" else self._openai_client.chat.completions
        return lambda **request: api.create(model="mock", **request)

    @cached_property
    def _anthropic_client(self):
        import anthropic

        return anthropic.Anthropic(base_url=self.url, api_key="none", max_retries=0)

    @cached_property
    def _openai_client(self):
        import openai

        return openai.OpenAI(base_url=f"{self.url}/v1", api_key="none", max_retries=0)

    @cached_property
    def _gemini_client(self):
        from google import genai

        return genai.Client(api_key="none", vertexai=False, http_options={"base_url": self.url})

    def _anthropic(self, request, say, calls, number):
        content = [{"type": "thinking", "thinking": "", "signature": signature_for(request, request["messages"])}]
        if not say.cut_off:
            content += [{"type": "text", "text": say.text, "citations": None}] if say.text else []
            content += [
                {"type": "tool_use", "id": f"toolu_{number}_{id}", "name": name, "input": input}
                for id, name, input in calls
            ]
        return {
            "id": f"msg_{number}",
            "type": "message",
            "role": "assistant",
            "model": "mock",
            "content": content,
            "stop_reason": "tool_use" if calls else "end_turn",
            "usage": {"input_tokens": 9, "output_tokens": 500},
        }

    def _openai(self, request, say, calls, number):
        message = {"role": "assistant", "content": None if say.cut_off else say.text or None, "refusal": None}
        if calls and not say.cut_off:
            message["tool_calls"] = [
                {"id": id, "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
                for id, name, arguments in calls
            ]
        return {
            "id": f"chat_{number}",
            "object": "chat.completion",
            "created": 0,
            "model": "mock",
            "choices": [{"index": 0, "finish_reason": "stop", "message": message}],
            "usage": {"prompt_tokens": 9, "completion_tokens": 500, "total_tokens": 509},
        }

    def _responses(self, request, say, calls, number):
        reasoning = f"rs_{number}"
        output = [{"type": "reasoning", "id": reasoning, "summary": [], "encrypted_content": "c2VhbGVk"}]
        if say.text and not say.cut_off:
            content = [{"type": "output_text", "text": say.text, "annotations": []}]
            output.append({"type": "message", "id": f"msg_after_{reasoning}", "role": "assistant", "content": content})
        for id, name, arguments in () if say.cut_off else calls:
            call = {"call_id": id, "name": name, "arguments": json.dumps(arguments)}
            output.append({"type": "function_call", "id": f"fc_{id}_after_{reasoning}", **call})
        usage = {"input_tokens": 9, "output_tokens": 500, "total_tokens": 509}
        return {"id": f"resp_{number}", "object": "response", "model": "mock", "output": output, "usage": usage}

    def _gemini(self, request, say, calls, number):
        parts = [{"text": "Thinking it over.", "thought": True}]
        if not say.cut_off:
            parts += [{"text": say.text}] if say.text else []
            signed = [{"thoughtSignature": "c2lnbmVk"}, *[{}] * len(calls)]
            parts += [{"functionCall": {"name": c[1], "args": c[2]}, **s} for c, s in zip(calls, signed, strict=False)]
        return {
            "candidates": [{"content": {"role": "model", "parts": parts}}],
            "usageMetadata": {"promptTokenCount": 9},
        }


@contextmanager
def serving():
    """A provider on a loopback port."""
    provider = Provider()

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_POST(self):
            format = next(format for ending, format in _PATHS.items() if self.path.endswith(ending))
            request = json.loads(self.rfile.read(int(self.headers["content-length"])))
            try:
                status, answer = 200, provider.respond(format, request)
            except Rejected as refusal:
                status, answer = 400, {"error": {"type": "invalid_request_error", "message": str(refusal)}}
            body = json.dumps(answer).encode()
            self.send_response(status)
            self.send_header("content-type", "application/json")
            self.send_header("content-length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        provider.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield provider
        server.shutdown()
