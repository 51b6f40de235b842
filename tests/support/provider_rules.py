"""What model providers refuse, written without lorelog's own knowledge of their shapes."""

import hashlib
import json
import re


class Rejected(AssertionError):
    """The provider would answer 400."""


def require(condition, why):
    if not condition:
        raise Rejected(why)


def check(format, request, *, signatures=False):
    """With `signatures`, reasoning must have been signed by `signature_for`."""
    try:
        json.dumps(request, ensure_ascii=False, allow_nan=False).encode()
    except UnicodeEncodeError:
        raise Rejected("the body holds a lone surrogate") from None
    _CHECKS[format](request)
    if signatures and format == "anthropic":
        _check_signatures(request)


def conversation(request):
    return next(request[key] for key in ("messages", "input", "contents") if key in request)


def extends(later, earlier):
    """Whether one request is an exact prefix of the other, key order included."""
    old, new = conversation(earlier), conversation(later)
    settings = [{key: value for key, value in r.items() if value is not conversation(r)} for r in (earlier, later)]
    return json.dumps([settings[0], old]) == json.dumps([settings[1], new[: len(old)]])


def signature_for(request, messages):
    """Covers the system prompt, the tools and every earlier message."""
    prefix = [request.get("system"), request.get("tools"), messages]
    return hashlib.sha256(json.dumps(prefix, sort_keys=True).encode()).hexdigest()


def blocks(message):
    content = message["content"]
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _alternate(messages, model):
    require(messages, "there are no messages")
    require(len(messages) % 2, "the last message must be the user's")
    for at, message in enumerate(messages):
        require(message["role"] == (model if at % 2 else "user"), f"message {at}: roles must alternate from the user")


def _anthropic(request):
    require(request.keys() >= {"messages"}, "messages is required")
    messages = request["messages"]
    _alternate(messages, "assistant")
    used, awaited = set(), []
    for at, message in enumerate(messages):
        require(message.keys() == {"role", "content"}, f"message {at}: extra fields")
        content = blocks(message)
        require(content, f"message {at}: empty content")
        kinds = [block["type"] for block in content]
        require(all(b["text"].strip() for b in content if b["type"] == "text"), f"message {at}: an empty text block")
        require(not any("parsed_output" in block for block in content), f"message {at}: extra fields in a block")
        results = [block for block in content if block["type"] == "tool_result"]
        require(sorted(r["tool_use_id"] for r in results) == sorted(awaited), f"message {at}: calls and results differ")
        require(set(kinds[: len(results)]) <= {"tool_result"}, f"message {at}: results must come first")
        require(all(r.get("content") for r in results if r.get("is_error")), f"message {at}: an empty error")
        calls = [block for block in content if block["type"] == "tool_use"]
        if message["role"] == "user":
            require(not calls and "thinking" not in kinds, f"message {at}: only the assistant calls and thinks")
        require(not kinds[-1].endswith("thinking"), f"message {at}: it ends in thinking")
        awaited = [call["id"] for call in calls]
        for call in calls:
            require(re.fullmatch(r"[a-zA-Z0-9_-]+", call["id"]), f"message {at}: a bad call id")
            require(call["id"] not in used, f"message {at}: call ids must be unique")
            require(call["name"] and isinstance(call["input"], dict), f"message {at}: a malformed call")
            used.add(call["id"])
    require(sum("cache_control" in b for m in messages for b in blocks(m)) <= 4, "more than four cache markers")


def _check_signatures(request):
    messages = request["messages"]
    for at, message in enumerate(messages):
        for block in blocks(message):
            if block["type"] == "thinking":
                expected = signature_for(request, messages[:at])
                require(block["signature"] == expected, f"message {at}: thinking was signed for another prefix")
    if request.get("thinking") and blocks(messages[-1])[0].get("tool_use_id", "").startswith("toolu_"):
        require(blocks(messages[-2])[0]["type"] == "thinking", "the turn in progress has lost its thinking")


def _openai(request):
    require(request["messages"], "there are no messages")
    awaited = []
    for at, message in enumerate(request["messages"]):
        role, content, calls = message["role"], message.get("content"), message.get("tool_calls")
        require(role in ("system", "developer", "user", "assistant", "tool"), f"message {at}: an unknown role")
        require(isinstance(content, str | list) or (content is None and calls), f"message {at}: no content")
        if isinstance(content, list):
            known = {"text", "image_url", "input_audio", "file", "refusal"}
            require(content and {part["type"] for part in content} <= known, f"message {at}: an unknown part")
        require("tool_calls" not in message or (calls and role == "assistant"), f"message {at}: misplaced tool_calls")
        if role == "tool":
            require(message["tool_call_id"] in awaited, f"message {at}: a result without its call")
            awaited.remove(message["tool_call_id"])
            continue
        require(re.fullmatch(r"[^\s<|\\/>]+", message.get("name") or "a"), f"message {at}: a bad name")
        require(not awaited, f"message {at}: calls {awaited} have no result")
        awaited = [call["id"] for call in calls or ()]
        require(len(set(awaited)) == len(awaited), f"message {at}: repeated call ids")
        for call in calls or ():
            require(0 < len(call["id"]) <= 40 and call["function"]["name"], f"message {at}: a malformed call")
            require(isinstance(call["function"]["arguments"], str), f"message {at}: arguments must be a string")
    require(not awaited, f"calls {awaited} have no result")


def _responses(request):
    items = request["input"]
    require(items, "there is no input")
    used, awaited = set(), {}
    for at, item in enumerate(items):
        kind = item.get("type") or "message"
        if kind == "message":
            require(item["role"] in ("system", "developer", "user", "assistant"), f"item {at}: an unknown role")
            require(not item.keys() & {"name", "tool_calls"}, f"item {at}: extra fields")
            parts = item["content"] if isinstance(item["content"], list) else []
            require(all(part["type"] != "text" for part in parts), f"item {at}: a part of another API")
        elif kind == "reasoning":
            after = items[at + 1] if at + 1 < len(items) else {}
            led_to = after.get("role") == "assistant" or after.get("type", "").endswith(("_call", "reasoning"))
            require(led_to, f"item {at}: reasoning without the item that it led to")
        elif kind.endswith("_call_output"):
            require(awaited.pop(item["call_id"], None) == kind, f"item {at}: an output without its call")
        elif "call_id" in item:
            require(item["call_id"] and item["call_id"] not in used, f"item {at}: a repeated call id")
            used.add(item["call_id"])
            awaited[item["call_id"]] = f"{kind}_output"
        if (reasoning := item.get("id", "").partition("_after_")[2]) and kind != "reasoning":
            require(reasoning in [other.get("id") for other in items[:at]], f"item {at}: its reasoning is missing")
    require(not awaited, f"calls {[*awaited]} have no output")


def _named(parts, camel, snake):
    return [(part, part.get(camel) or part[snake]) for part in parts if part.get(camel) or part.get(snake)]


def _gemini(request):
    contents = request["contents"]
    _alternate(contents, "model")
    awaited = []
    for at, content in enumerate(contents):
        require(content.keys() == {"role", "parts"}, f"content {at}: extra fields")
        require(content["parts"] and all(any(p.values()) for p in content["parts"]), f"content {at}: an empty part")
        responses = [response for _, response in _named(content["parts"], "functionResponse", "function_response")]
        require([(r["name"], r.get("id")) for r in responses] == awaited, f"content {at}: calls and responses differ")
        require(all(isinstance(r["response"], dict) for r in responses), f"content {at}: a response must be an object")
        calls = _named(content["parts"], "functionCall", "function_call")
        require(not calls or content["role"] == "model", f"content {at}: only the model calls")
        require(all(isinstance(call.get("args", {}), dict) for _, call in calls), f"content {at}: malformed arguments")
        for first, _ in calls[:1]:
            require(first.get("thoughtSignature") or first.get("thought_signature"), f"content {at}: no signature")
        awaited = [(call["name"], call.get("id")) for _, call in calls]


_CHECKS = {"anthropic": _anthropic, "openai": _openai, "responses": _responses, "gemini": _gemini}
FORMATS = tuple(_CHECKS)
