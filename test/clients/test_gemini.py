"""What Google's Gen AI SDK gets from toolsift, on AI Studio and Vertex AI, streamed and not."""

from collections.abc import Iterator
from functools import partial
from time import sleep

import pytest
from google import genai
from google.genai import errors, types

from protocols import OUTPUT_TOKENS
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
    Request,
    Turn,
    next_turn,
)
from sidecar import toolsift
from upstream import Upstream

pytestmark = [
    pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"]),
    pytest.mark.parametrize("vertex", [False, True], ids=["ai-studio", "vertex"]),
]


@pytest.fixture
def url(upstream: Upstream) -> Iterator[str]:
    with toolsift(upstream.url, TOOLSIFT_REPLIES_HEARTBEAT="5ms") as address:
        yield address


def converse(url: str, vertex: bool, stream: bool, seen: list[types.GenerateContentResponse]) -> None:
    """Run a tool loop in the SDK's chat, which keeps the history. Vertex AI gets schemas in Google's own dialect."""
    schema = "parameters" if vertex else "parameters_json_schema"
    functions = [{"name": t["name"], "description": t["description"], schema: t["parameters"]} for t in TOOLS]
    config = types.GenerateContentConfig.model_validate({"tools": [{"function_declarations": functions}]})
    # With a key, the SDK looks for no other credentials.
    with genai.Client(vertexai=vertex, api_key="test-key", http_options=types.HttpOptions(base_url=url)) as client:
        chat = client.chats.create(model="gemini-3-flash", config=config)
        message = types.Part(text=PROMPT)
        while True:
            first = len(seen)
            seen.extend(chat.send_message_stream(message) if stream else [chat.send_message(message)])
            calls = [call for reply in seen[first:] for call in reply.function_calls or []]
            if not calls:
                return
            message = types.Part.from_function_response(name=str(calls[0].name), response={"output": RESULT})


def slow_repair(request: Request) -> Turn:
    """Leave time for heartbeats, which the SDK must skip."""
    sleep(0.05 * len(request.steps))
    return next_turn(request)


def test_search_and_repair_stay_hidden(vertex: bool, stream: bool, upstream: Upstream, url: str) -> None:
    upstream.model = slow_repair
    seen: list[types.GenerateContentResponse] = []
    converse(url, vertex, stream, seen)

    assert [(call.name, call.args) for reply in seen for call in reply.function_calls or []] == [(TOOL, VALID)]
    assert "".join(part.text or "" for reply in seen for part in reply.parts or []) == PREAMBLE + ANSWER
    ends = [reply.usage_metadata for reply in seen if reply.candidates and reply.candidates[0].finish_reason]
    assert [usage and usage.candidates_token_count for usage in ends] == [3 * OUTPUT_TOKENS, OUTPUT_TOKENS]

    first, _, repaired, last = upstream.requests
    assert SEARCH.name in first.tools and TOOL not in first.tools
    assert max(len(request.tools) for request in upstream.requests) < len(TOOLS) / 4
    assert [call for call, _ in repaired.steps] == [SEARCH, Call(TOOL, INVALID)]
    assert last.steps == [(Call(TOOL, VALID), RESULT)]


def test_exhausted_repair_is_an_error(vertex: bool, stream: bool, upstream: Upstream, url: str) -> None:
    upstream.model = partial(next_turn, stubborn=True)
    seen: list[types.GenerateContentResponse] = []
    with pytest.raises(errors.ClientError, match="the model made an invalid tool call"):
        converse(url, vertex, stream, seen)

    assert not any(reply.function_calls for reply in seen)
    assert [len(request.steps) for request in upstream.requests] == [0, 1, 2, 3]
