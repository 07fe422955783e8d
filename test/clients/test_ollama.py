"""What Ollama's own client gets from toolsift, streamed and not."""

import json
from functools import partial
from typing import Any

import ollama
import pytest

from protocols import OUTPUT_TOKENS, Protocol, Refusal, fragments, new_id, pair
from script import (
    ANSWER,
    INVALID,
    PREAMBLE,
    PROMPT,
    RESULT,
    SEARCH,
    TOOL,
    TOOLS,
    VALID,
    Call,
    Json,
    Request,
    Turn,
    next_turn,
)
from upstream import Upstream

pytestmark = pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])


class Ollama(Protocol):
    stream_type = "application/x-ndjson"

    def streams(self, path: str, body: Json) -> bool:
        return body.get("stream") is not False

    def frames(self, events: list[Json]) -> list[bytes]:
        return [json.dumps(event).encode() + b"\n" for event in events]

    def read(self, body: Json) -> Request:
        functions = [call["function"] for message in body["messages"] for call in message.get("tool_calls", [])]
        if not all(isinstance(function["arguments"], dict) for function in functions):
            raise Refusal("cannot unmarshal the arguments of a call into an object")
        calls = [(function["name"], Call(function["name"], function["arguments"])) for function in functions]
        results = [(m["tool_name"], m["content"]) for m in body["messages"] if m["role"] == "tool"]
        return Request([tool["function"]["name"] for tool in body["tools"]], pair(calls, results), body)

    def write(self, body: Json, turn: Turn) -> tuple[Json, list[Json]]:
        def line(**message: object) -> Json:
            return {"model": body["model"], "message": {"role": "assistant", "content": ""} | message, "done": False}

        calls: Json = {}
        if turn.call:
            function = {"index": 0, "name": turn.call.name, "arguments": turn.call.arguments}
            calls["tool_calls"] = [{"id": new_id("call_"), "function": function}]
        end = {"done": True, "done_reason": "stop", "prompt_eval_count": turn.input_tokens, "eval_count": OUTPUT_TOKENS}
        lines = [line(thinking="Hm."), *(line(content=text) for text in fragments(turn.text)), line(**calls)]
        return line(content=turn.text, thinking="Hm.", **calls) | end, [*lines, line() | end]


@pytest.fixture(autouse=True)
def speak_ollama(upstream: Upstream) -> None:
    upstream.protocols["/api/chat"] = Ollama()


def converse(url: str, stream: bool, seen: list[ollama.ChatResponse]) -> None:
    """Run the tool loop of the client's own examples."""
    messages: list[Any] = [{"role": "user", "content": PROMPT}]
    tools = [{"type": "function", "function": tool} for tool in TOOLS]
    client = ollama.Client(url)
    while True:
        first = len(seen)
        if stream:
            seen.extend(client.chat("qwen3:4b", messages, tools=tools, stream=True))
        else:
            seen.append(client.chat("qwen3:4b", messages, tools=tools))
        parts = [reply.message for reply in seen[first:]]
        calls = [call for part in parts for call in part.tool_calls or []]
        if not calls:
            return
        messages.append({"role": "assistant", "content": "".join(p.content or "" for p in parts), "tool_calls": calls})
        messages += [{"role": "tool", "tool_name": call.function.name, "content": RESULT} for call in calls]


def test_search_and_repair_stay_hidden(stream: bool, upstream: Upstream, url: str) -> None:
    seen: list[ollama.ChatResponse] = []
    converse(url, stream, seen)

    calls = [call.function for reply in seen for call in reply.message.tool_calls or []]
    assert [(call.name, call.arguments) for call in calls] == [(TOOL, VALID)]
    assert "".join(reply.message.content or "" for reply in seen) == PREAMBLE + ANSWER
    assert [reply.eval_count for reply in seen if reply.done] == [3 * OUTPUT_TOKENS, OUTPUT_TOKENS]

    first, _, repaired, last = upstream.requests
    assert SEARCH.name in first.tools and TOOL not in first.tools
    assert max(len(request.tools) for request in upstream.requests) < len(TOOLS) / 4
    assert [call for call, _ in repaired.steps] == [SEARCH, Call(TOOL, INVALID)]
    assert last.steps == [(Call(TOOL, VALID), RESULT)]


def test_exhausted_repair_is_an_error(stream: bool, upstream: Upstream, url: str) -> None:
    upstream.model = partial(next_turn, stubborn=True)
    seen: list[ollama.ChatResponse] = []
    with pytest.raises(ollama.ResponseError, match="the model made an invalid tool call"):
        converse(url, stream, seen)

    assert not any(reply.message.tool_calls for reply in seen)
