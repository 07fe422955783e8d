"""The server's side of Chat Completions, Responses and Messages."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler
from itertools import pairwise
from textwrap import wrap
from uuid import uuid4

from script import Call, Json, Request, Turn

OUTPUT_TOKENS = 20
THINKING = {"type": "thinking", "thinking": "One step at a time.", "signature": "c2lnbmVk"}


class Refusal(Exception):
    pass


def new_id(prefix: str) -> str:
    return prefix + uuid4().hex


def fragments(text: str) -> list[str]:
    return wrap(text, 9, drop_whitespace=False)


def pair(calls: list[tuple[str, Call]], results: list[tuple[str, object]]) -> list[tuple[Call, str]]:
    if [key for key, _ in calls] != [key for key, _ in results]:
        raise Refusal(f"the calls {calls} do not match the results {results}")
    return [(call, str(result)) for (_, call), (_, result) in zip(calls, results, strict=True)]


class Protocol(ABC):
    """By default a request asks for a stream in its body, and gets server-sent events."""

    stream_type = "text/event-stream"

    @abstractmethod
    def read(self, body: Json) -> Request:
        """Raise Refusal where the vendor answers 400."""

    @abstractmethod
    def write(self, body: Json, turn: Turn) -> tuple[Json, list[Json]]:
        """Return a reply both ways: as a body and as the events of a stream."""

    def authorise(self, request: BaseHTTPRequestHandler, body: bytes) -> None:  # noqa: B027
        """Raise Refusal for bad credentials. By default any will do."""

    def streams(self, path: str, body: Json) -> bool:
        return bool(body.get("stream"))

    def frames(self, events: list[Json]) -> list[bytes]:
        names = [f"event: {event['type']}\n" if "type" in event else "" for event in events]
        return [f"{name}data: {json.dumps(event)}\n\n".encode() for name, event in zip(names, events, strict=True)]


class Chat(Protocol):
    def frames(self, events: list[Json]) -> list[bytes]:
        return [*super().frames(events), b"data: [DONE]\n\n"]

    def read(self, body: Json) -> Request:
        messages = body["messages"]
        calls = [
            (call["id"], Call(call["function"]["name"], json.loads(call["function"]["arguments"])))
            for message in messages
            for call in message.get("tool_calls") or []
        ]
        results = [(m["tool_call_id"], m["content"]) for m in messages if m["role"] == "tool"]
        return Request([tool["function"]["name"] for tool in body.get("tools", [])], pair(calls, results), body)

    def write(self, body: Json, turn: Turn) -> tuple[Json, list[Json]]:
        message: Json = {"role": "assistant", "content": turn.text or None, "refusal": None}
        deltas: list[Json] = [message | {"content": "" if turn.text else None}]
        deltas += [{"content": text} for text in fragments(turn.text)]
        if turn.call:
            call = {"id": new_id("call_"), "type": "function"}
            message["tool_calls"] = [call | {"function": {"name": turn.call.name, "arguments": turn.call.json}}]
            parts = [call | {"function": {"name": turn.call.name, "arguments": ""}}]
            parts += [{"function": {"arguments": text}} for text in fragments(turn.call.json)]
            deltas += [{"tool_calls": [{"index": 0, **part}]} for part in parts]

        head: Json = {"id": new_id("chatcmpl-"), "created": 1, "model": body["model"]}
        end: Json = {"index": 0, "finish_reason": "tool_calls" if turn.call else "stop"}
        usage: Json = {"prompt_tokens": turn.input_tokens, "completion_tokens": OUTPUT_TOKENS}
        usage["total_tokens"] = turn.input_tokens + OUTPUT_TOKENS
        usage["prompt_tokens_details"] = {"cached_tokens": turn.cached_tokens}
        choices = [{"index": 0, "finish_reason": None, "delta": delta} for delta in deltas] + [end | {"delta": {}}]
        chunks = [head | {"object": "chat.completion.chunk", "choices": [choice]} for choice in choices]
        if body.get("stream_options", {}).get("include_usage"):
            chunks = [chunk | {"usage": None} for chunk in chunks] + [chunks[0] | {"choices": [], "usage": usage}]
        return head | {"object": "chat.completion", "choices": [end | {"message": message}], "usage": usage}, chunks


class Responses(Protocol):
    def __init__(self) -> None:
        self.histories: dict[str, list[Json]] = {}  # by response id
        self.items: dict[str, Json] = {}

    def history(self, body: Json) -> list[Json]:
        items = [{"role": "user", "content": body["input"]}] if isinstance(body["input"], str) else body["input"]
        try:
            before = self.histories[body["previous_response_id"]] if body.get("previous_response_id") else []
            return before + [self.items[item["id"]] if item.get("type") == "item_reference" else item for item in items]
        except KeyError as error:
            raise Refusal(f"{error} was not found") from error

    def read(self, body: Json) -> Request:
        items = self.history(body)
        for item, following in pairwise([*items, Json()]):
            if item.get("type") == "reasoning" and not ("call_id" in following or following.get("role") == "assistant"):
                raise Refusal(
                    f"Item '{item['id']}' of type 'reasoning' was provided without its required following item."
                )
        calls = [(item["call_id"], self.read_call(item)) for item in items if "call_id" in item and "name" in item]
        results = [(item["call_id"], item["output"]) for item in items if "output" in item]
        declared = [tool for holder in [body, *items] for tool in holder.get("tools", [])]
        members = [member for tool in declared for member in tool.get("tools", [tool])]
        return Request([tool.get("name", tool["type"]) for tool in members], pair(calls, results), body)

    def read_call(self, item: Json) -> Call:
        arguments = json.loads(item.get("arguments", "{}"))
        return Call(item["name"], arguments, item.get("namespace", ""), item.get("input", ""))

    def write_call(self, call: Call) -> Json:
        item = {"call_id": new_id("call_"), "name": call.name}
        if call.namespace:
            item["namespace"] = call.namespace
        if call.free_text:
            return {"type": "custom_tool_call", "id": new_id("ctc_"), **item, "input": call.free_text}
        return {"type": "function_call", "id": new_id("fc_"), **item, "arguments": call.json}

    def write(self, body: Json, turn: Turn) -> tuple[Json, list[Json]]:
        output: list[Json] = [{"type": "reasoning", "id": new_id("rs_"), "summary": []}]
        if turn.text:
            part = {"type": "output_text", "text": turn.text, "annotations": [], "logprobs": []}
            output.append({"type": "message", "id": new_id("msg_"), "role": "assistant", "content": [part]})
        if turn.call:
            output.append(self.write_call(turn.call))
        output = [item | {"status": "completed"} for item in output]
        usage: Json = {"input_tokens": turn.input_tokens, "output_tokens": OUTPUT_TOKENS}
        usage["total_tokens"] = turn.input_tokens + OUTPUT_TOKENS
        usage["input_tokens_details"] = {"cached_tokens": turn.cached_tokens, "cache_write_tokens": 0}
        usage["output_tokens_details"] = {"reasoning_tokens": 0}
        response: Json = {"id": new_id("resp_"), "object": "response", "created_at": 1, "status": "completed"}
        response |= {key: body.get(key) for key in ("model", "tools", "instructions", "previous_response_id")}
        response |= {"tool_choice": "auto", "parallel_tool_calls": True, "error": None, "incomplete_details": None}
        response |= {"output": output, "usage": usage}
        self.histories[response["id"]] = self.history(body) + output
        self.items |= {item["id"]: item for item in output}

        start: Json = {"response": response | {"status": "in_progress", "output": [], "usage": None}}
        events: list[tuple[str, Json]] = [("created", start), ("in_progress", start)]
        for index, item in enumerate(output):
            events += [(kind, event | {"output_index": index}) for kind, event in self.item_events(item)]
        events.append(("completed", {"response": response}))
        return response, [{"type": f"response.{k}", "sequence_number": n, **e} for n, (k, e) in enumerate(events)]

    def item_events(self, item: Json) -> Iterator[tuple[str, Json]]:
        at = {"item_id": item["id"]}
        if item["type"] == "reasoning":
            yield "output_item.added", {"item": item | {"status": "in_progress"}}
        elif item["type"] == "message":
            part, at = item["content"][0], at | {"content_index": 0}
            yield "output_item.added", {"item": item | {"status": "in_progress", "content": []}}
            yield "content_part.added", at | {"part": part | {"text": ""}}
            for text in fragments(part["text"]):
                yield "output_text.delta", at | {"delta": text, "logprobs": []}
            yield "output_text.done", at | {"text": part["text"], "logprobs": []}
            yield "content_part.done", at | {"part": part}
        elif item["type"] == "custom_tool_call":
            yield "output_item.added", {"item": item | {"status": "in_progress", "input": ""}}
            yield "custom_tool_call_input.delta", at | {"delta": item["input"]}
            yield "custom_tool_call_input.done", at | {"input": item["input"]}
        else:
            yield "output_item.added", {"item": item | {"status": "in_progress", "arguments": ""}}
            for text in fragments(item["arguments"]):
                yield "function_call_arguments.delta", at | {"delta": text}
            yield "function_call_arguments.done", at | {"name": item["name"], "arguments": item["arguments"]}
        yield "output_item.done", {"item": item}


class Messages(Protocol):
    def read(self, body: Json) -> Request:
        blocks = [block for m in body["messages"] if isinstance(m["content"], list) for block in m["content"]]
        if any(block["type"] == "text" and not block["text"].strip() for block in blocks):
            raise Refusal("text content blocks must contain non-whitespace text")
        if any(block["type"] == "thinking" and block != THINKING for block in blocks):
            raise Refusal("Invalid `signature` in `thinking` block")
        calls = [(b["id"], Call(b["name"], b["input"])) for b in blocks if b["type"] == "tool_use"]
        results = [(b["tool_use_id"], b["content"]) for b in blocks if b["type"] == "tool_result"]
        return Request([tool["name"] for tool in body.get("tools", [])], pair(calls, results), body)

    def write(self, body: Json, turn: Turn) -> tuple[Json, list[Json]]:
        blocks: list[Json] = [THINKING]
        if turn.text:
            blocks.append({"type": "text", "text": turn.text})
        if turn.call:
            name, arguments = turn.call.name, turn.call.arguments
            blocks.append({"type": "tool_use", "id": new_id("toolu_"), "name": name, "input": arguments})
        stop: Json = {"stop_reason": "tool_use" if turn.call else "end_turn", "stop_sequence": None}
        usage = {"input_tokens": turn.input_tokens - turn.cached_tokens, "output_tokens": OUTPUT_TOKENS}
        usage["cache_read_input_tokens"] = turn.cached_tokens
        message: Json = {"id": new_id("msg_"), "type": "message", "role": "assistant", "model": body["model"], **stop}

        start: Json = message | {"content": [], "stop_reason": None, "usage": usage | {"output_tokens": 1}}
        events: list[Json] = [{"type": "message_start", "message": start}, {"type": "ping"}]
        for index, block in enumerate(blocks):
            events += [event | {"index": index} for event in self.block_events(block)]
        events += [{"type": "message_delta", "delta": stop, "usage": usage}, {"type": "message_stop"}]
        return message | {"content": blocks, "usage": usage}, events

    def block_events(self, block: Json) -> Iterator[Json]:
        if block["type"] == "thinking":
            start = block | {"thinking": "", "signature": ""}
            deltas = [{"type": f"{key}_delta", key: block[key]} for key in ("thinking", "signature")]
        elif block["type"] == "text":
            start = block | {"text": ""}
            deltas = [{"type": "text_delta", "text": text} for text in fragments(block["text"])]
        else:
            start = block | {"input": {}}
            parts = ["", *fragments(json.dumps(block["input"]))]
            deltas = [{"type": "input_json_delta", "partial_json": text} for text in parts]
        yield {"type": "content_block_start", "content_block": start}
        yield from ({"type": "content_block_delta", "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop"}
