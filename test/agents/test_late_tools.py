"""Agents that send all their tools to a model that signs its thinking. toolsift must save, and lose no thinking."""

from contextlib import nullcontext
from dataclasses import replace
from functools import partial

import pytest

import launch
from agents import AGENTS, INVOICE_RESULT, PROMPT, Agent
from model import ANSWER, ScriptedModel
from script import Call
from servers import TOOL_NAMES
from sidecar import toolsift
from signing import SigningMessages
from upstream import serving

MODEL = "claude-opus-5-5"
# Nothing in the prompt points to this tool, so the model has to search for it.
UNFORESEEN = "audit_firewall"

ON_A_SIGNING_MODEL = {
    "claude-code-all-tools": replace(
        AGENTS["claude-code-all-tools"],
        launcher=partial(launch.claude_code, all_tools=True, model=MODEL),
        calls=[*AGENTS["claude-code-all-tools"].calls, Call(f"mcp__cloud__{UNFORESEEN}", {"id": "1"})],
    ),
    "opencode-on-messages": replace(
        AGENTS["opencode"],
        launcher=partial(launch.opencode, claude_model=MODEL),
        calls=[*AGENTS["opencode"].calls, Call(f"cloud_{UNFORESEEN}", {"id": "1"})],
    ),
}


def run_to_the_end(agent: Agent, *, proxied: bool) -> tuple[float, list[str]]:
    """Return what a session costs, and the MCP tools that the model has at its end."""
    model, protocol = ScriptedModel(agent.calls), SigningMessages()
    with serving(model) as upstream:
        upstream.protocols["/v1/messages"] = protocol
        with toolsift(upstream.url) if proxied else nullcontext(upstream.url) as url:
            assert ANSWER in launch.run(agent.launcher, url, PROMPT).stdout
    last = upstream.requests[-1]
    assert any(INVOICE_RESULT in result for _, result in last.steps)
    assert protocol.thoughts == len(agent.calls)
    return model.bill.total, [name for name in last.tools if name.endswith(tuple(TOOL_NAMES))]


@pytest.mark.parametrize("name", ON_A_SIGNING_MODEL)
def test_late_tools_save_and_keep_the_thinking(name: str) -> None:
    direct_cost, all_tools = run_to_the_end(ON_A_SIGNING_MODEL[name], proxied=False)
    cost, tools = run_to_the_end(ON_A_SIGNING_MODEL[name], proxied=True)
    print(f"costs {cost / direct_cost:.3f} of the direct session, with {len(tools)} of {len(all_tools)} MCP tools")
    assert len(tools) <= len(all_tools) / 5
    assert cost <= 0.8 * direct_cost
