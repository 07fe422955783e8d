"""What every SDK gets from toolsift, streamed and not."""

from collections.abc import Callable
from functools import partial

import anthropic
import openai
import pytest

import clients
from clients import App
from script import ANSWER, INVALID, PREAMBLE, RESULT, SEARCH, TOOL, TOOLS, VALID, Call, next_turn
from upstream import Upstream

Client = Callable[[App], None]

CLIENTS: dict[str, Client] = {
    "openai-chat": clients.openai_chat,
    "openai-responses": partial(clients.openai_responses, chained=False),
    "openai-responses-chained": partial(clients.openai_responses, chained=True),
    "anthropic": clients.anthropic_messages,
    "agents-chat": partial(clients.openai_agents, responses=False),
    "agents-responses": partial(clients.openai_agents, responses=True),
    "langchain-chat": partial(clients.langchain, responses=False),
    "langchain-responses": partial(clients.langchain, responses=True),
    "vercel-chat": partial(clients.vercel, provider="chat"),
    "vercel-responses": partial(clients.vercel, provider="responses"),
    "vercel-anthropic": partial(clients.vercel, provider="anthropic"),
}
SDK_ERRORS = (openai.APIError, anthropic.APIError, clients.VercelError)

pytestmark = [
    pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"]),
    pytest.mark.parametrize("client", CLIENTS.values(), ids=list(CLIENTS)),
]


def test_search_and_repair_stay_hidden(client: Client, stream: bool, upstream: Upstream, url: str) -> None:
    app = App(url, stream)
    client(app)

    assert app.ran == [Call(TOOL, VALID)]
    # The client has all that the model believes it has said, in hidden rounds too.
    assert app.text == PREAMBLE + ANSWER
    seen = repr(app.seen)
    assert TOOL in seen and SEARCH.name not in seen and str(INVALID["to"]) not in seen

    first, searched, repaired, last = upstream.requests
    assert SEARCH.name in first.tools and TOOL not in first.tools
    assert max(len(request.tools) for request in upstream.requests) < len(TOOLS) / 4
    (search, found), (invalid, fault) = repaired.steps
    assert searched.steps == [(search, found)]
    assert search == SEARCH and TOOL in found
    assert invalid == Call(TOOL, INVALID) and "NOK" in fault
    assert last.steps[-1] == (Call(TOOL, VALID), RESULT)


def test_exhausted_repair_is_an_error(client: Client, stream: bool, upstream: Upstream, url: str) -> None:
    upstream.model = partial(next_turn, stubborn=True)
    app = App(url, stream)
    with pytest.raises(SDK_ERRORS, match="the model made an invalid tool call"):
        client(app)

    assert app.ran == []
    assert SEARCH.name not in repr(app.seen)
    # A search, a call and two repairs. A retry by the SDK would start again from no steps.
    assert [len(request.steps) for request in upstream.requests] == [0, 1, 2, 3]
