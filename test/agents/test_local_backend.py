"""Agents whose own schemes for tools the backend lacks. Through toolsift, each must still reach an MCP tool."""

from dataclasses import dataclass
from functools import partial

import pytest

import launch
from agents import AGENTS, GET_INVOICE, INVOICE_RESULT, PROMPT
from llama import imitate_llama
from model import ANSWER, ScriptedModel
from script import Call
from sidecar import toolsift
from upstream import serving


@dataclass(frozen=True)
class Loop:
    launcher: launch.Launcher
    # The model calls plain functions, and each result must have the text beside its call.
    steps: list[tuple[Call, str]]


PATCH = "*** Begin Patch\n*** Add File: note.txt\n+invoice 7\n*** End Patch\n"
SCRIPT = f"text(await tools.{GET_INVOICE.name}({GET_INVOICE.json}))"
FETCH = (GET_INVOICE, INVOICE_RESULT)

LOOPS = {
    "codex-additional-tools": Loop(AGENTS["codex"].launcher, [(Call("exec", {"input": SCRIPT}), INVOICE_RESULT)]),
    "codex-namespaces": Loop(AGENTS["codex-all-tools"].launcher, [FETCH]),
    "codex-search": Loop(
        partial(launch.codex, all_tools=False, model="gpt-5.5"),
        [
            (Call("apply_patch", {"input": PATCH}), "A note.txt"),
            (Call("tool_search", {"query": "get_invoice"}), GET_INVOICE.name),
            FETCH,
        ],
    ),
    "claude-code": Loop(
        AGENTS["claude-code"].launcher,
        [(Call("ToolSearch", {"query": f"select:{GET_INVOICE.name}", "max_results": 5}), GET_INVOICE.name), FETCH],
    ),
}


@pytest.mark.parametrize("name", LOOPS)
def test_a_loop_with_an_mcp_tool_completes_on_llama_cpp(name: str) -> None:
    loop = LOOPS[name]
    with serving(ScriptedModel([call for call, _ in loop.steps])) as upstream:
        imitate_llama(upstream)
        with toolsift(upstream.url) as url:
            output = launch.run(loop.launcher, url, PROMPT).stdout
        # Only the first request goes to a backend that is still unknown.
        del upstream.refusals[:1]
    assert ANSWER in output and "I do not have" not in output
    steps = [step for step in upstream.requests[-1].steps if step[0].name != "find_tools"]
    for (call, result), (wanted, text) in zip(steps, loop.steps, strict=True):
        assert call == wanted
        assert text in result
