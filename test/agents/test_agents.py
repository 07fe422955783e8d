"""What real agents get from toolsift with no configuration.

Each agent runs three times: directly, through toolsift, and through toolsift with a model that never corrects its
call. Tests of other prompts put them into the first request of the direct run, which saves starting the agent again.
"""

import json
from dataclasses import dataclass
from statistics import mean
from urllib.request import Request as HTTPRequest
from urllib.request import urlopen
from uuid import uuid4

import pytest

import launch
from agents import AGENTS, INVOICE_RESULT, PROMPT, Agent
from model import ANSWER, SYSTEM_KEYS, ScriptedModel
from script import Json, Request, Turn
from servers import PROJECT_NOTES, REQUESTS, TOOL_NAMES
from sidecar import toolsift
from upstream import serving

CODING_PROMPTS = [
    "the tests are failing",
    "fix the off-by-one in the invoice total",
    "why does startup take so long?",
    "rename parseConfig to loadConfig everywhere",
    "add a flag that turns colours off",
    "explain how this repository is laid out",
    "upgrade our dependencies and see what breaks",
    "make the linter happy",
    "continue",
    "给登录函数写单元测试",
]


@dataclass(frozen=True)
class Run:
    """One whole run of an agent, as its user and the upstream saw it."""

    output: str
    requests: list[Request]
    cost: float


@dataclass(frozen=True)
class Forwarded:
    """What toolsift made of one request."""

    request: Request
    reason: str
    tools_sent: int
    tools_received: int


def with_tools(requests: list[Request]) -> list[Request]:
    """Leave out what an agent asks on the side, such as a title for the session."""
    return [request for request in requests if request.tools]


def is_mcp(name: str) -> bool:
    return name.endswith(tuple(TOOL_NAMES))


def routed_bytes(body: Json) -> int:
    """Return the size of the MCP tools in a request, together with the search that toolsift adds."""
    groups = [tool.get("tools") or tool.get("functionDeclarations") or [tool] for tool in body["tools"]]
    tools = [member for group in groups for member in group]
    named = [(tool.get("function", tool).get("name", ""), tool) for tool in tools]
    return sum(len(json.dumps(tool)) for name, tool in named if is_mcp(name) or name == "find_tools")


def asking(body: Json, prompt: str) -> Json:
    """Return a request in which the user has typed another prompt."""
    text = json.dumps(body)
    assert PROMPT in text
    changed: Json = json.loads(text.replace(PROMPT, json.dumps(prompt)[1:-1]))
    return changed


def bare(body: Json, prompt: str) -> Json:
    """Return a request with the same tools, whose whole conversation is one prompt."""
    rest = {key: value for key, value in body.items() if key not in SYSTEM_KEYS}
    if "contents" in body:
        return rest | {"contents": [{"role": "user", "parts": [{"text": prompt}]}]}
    history = "input" if "input" in body else "messages"
    return rest | {history: [{"role": "user", "content": prompt}]}


def forward(agent: Agent, bodies: list[Json]) -> list[Forwarded]:
    """Send each request through toolsift under a new key, so that nothing has been learnt of its caller."""
    forwarded = []
    with serving(ScriptedModel()) as upstream, toolsift(upstream.url) as url:
        for body in bodies:
            headers = {"Content-Type": "application/json", "Authorization": f"Bearer {uuid4()}"}
            with urlopen(HTTPRequest(url + agent.path, json.dumps(body).encode(), headers)) as reply:
                reply.read()
            reason, sent, received = (
                reply.headers[f"X-Toolsift-{name}"] for name in ("Reason", "Tools-Sent", "Tools-Received")
            )
            forwarded.append(Forwarded(upstream.requests[-1], reason, int(sent), int(received)))
    return forwarded


@pytest.fixture(scope="module", params=AGENTS)
def agent(request: pytest.FixtureRequest) -> Agent:
    return AGENTS[request.param]


@pytest.fixture(scope="module")
def direct(agent: Agent) -> Run:
    model = ScriptedModel(agent.calls)
    with serving(model) as upstream:
        output = launch.run(agent.launcher, upstream.url, PROMPT).stdout
    assert ANSWER in output
    return Run(output, with_tools(upstream.requests), model.bill.total)


@pytest.fixture(scope="module")
def proxied(agent: Agent) -> Run:
    model = ScriptedModel(agent.calls)
    with serving(model) as upstream, toolsift(upstream.url) as url:
        output = launch.run(agent.launcher, url, PROMPT).stdout
    return Run(output, with_tools(upstream.requests), model.bill.total)


def test_coding_prompts_keep_every_tool_of_the_agent(agent: Agent, direct: Run) -> None:
    first = direct.requests[0]
    own = [name for name in first.tools if not is_mcp(name)]
    assert agent.calls[0].name in own

    forwarded = forward(agent, [asking(first.body, prompt) for prompt in CODING_PROMPTS])
    for got in forwarded:
        assert set(own) <= set(got.request.tools)
        assert got.tools_received == len(first.tools)
        if agent.searches:
            assert (got.reason, got.request.tools, got.tools_sent) == ("client_search", own, len(own))
    if not agent.searches:
        # The mean is what counts: a prompt that toolsift cannot read gets a wider choice of tools on purpose.
        share = mean(routed_bytes(got.request.body) for got in forwarded) / routed_bytes(first.body)
        print(f"sends {share:.0%} of the MCP bytes on average")
        assert share <= 1 / 5


def test_wrapping_hides_no_request_for_an_mcp_tool(agent: Agent, direct: Run) -> None:
    first = direct.requests[0]
    if agent.searches:
        assert not any(map(is_mcp, first.tools)), "the agent no longer loads its MCP tools on demand"
        return
    wrapped = forward(agent, [asking(first.body, prompt) for prompt in REQUESTS])
    unwrapped = forward(agent, [bare(first.body, prompt) for prompt in REQUESTS])

    def count_found(forwarded: list[Forwarded]) -> int:
        pairs = zip(forwarded, REQUESTS.values(), strict=True)
        return sum(any(name.endswith(needed) for name in got.request.tools) for got, needed in pairs)

    share = max(routed_bytes(got.request.body) for got in wrapped) / routed_bytes(first.body)
    print(f"found {count_found(wrapped)}, and {count_found(unwrapped)} bare, with at most {share:.0%} of the bytes")
    assert count_found(wrapped) >= count_found(unwrapped) >= 8
    assert share <= agent.max_bytes


def test_a_loop_uses_own_and_mcp_tools(proxied: Run) -> None:
    assert ANSWER in proxied.output
    results = [result for call, result in proxied.requests[-1].steps if call.name != "find_tools"]
    assert PROJECT_NOTES.splitlines()[0] in results[0]
    assert INVOICE_RESULT in results[-1]


def test_a_cold_session_costs_no_more_than_going_direct(agent: Agent, direct: Run, proxied: Run) -> None:
    print(f"costs {proxied.cost / direct.cost:.3f} of the direct session")
    if agent.searches:
        # The two runs differ by a few bytes, such as the time that a command took.
        assert proxied.cost == pytest.approx(direct.cost, rel=0.005)
    else:
        assert proxied.cost < agent.max_cost * direct.cost


def test_exhausted_repair_is_not_retried(agent: Agent) -> None:
    def stubborn(request: Request) -> Turn:
        return Turn(call=agent.invalid) if request.tools else Turn(ANSWER)

    with serving(stubborn) as upstream, toolsift(upstream.url) as url:
        output = launch.run(agent.launcher, url, PROMPT).stdout
    assert "invalid tool call" in output
    assert len(with_tools(upstream.requests)) == 3  # These are the call and two tries at repair.
