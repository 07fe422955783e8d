"""What an agent gets when `toolsift run` is put in front of its command."""

import os
import re
from dataclasses import replace
from functools import partial

import pytest

import launch
from agents import AGENTS, INVOICE_RESULT, PROMPT
from model import ANSWER, ScriptedModel
from script import Request, Turn
from servers import TOOL_NAMES
from upstream import serving

LAUNCHERS: dict[str, launch.Launcher] = {
    "pydantic-ai": launch.pydantic_ai,
    "opencode": partial(launch.opencode, url_from_environment=True),
    "gemini-cli": launch.gemini_cli,
}


def wrapped(launcher: launch.Launcher, session: launch.Session) -> launch.Command:
    """Return an agent's command behind toolsift, which finds the upstream in the agent's own variables."""
    command = launcher(session)
    arguments = [os.environ["BINARY"], "run", "--", *command.arguments]
    variables = {"TOOLSIFT_EMBEDDINGS_ENABLED": "false"}
    return launch.Command(arguments, command.variables | variables)


@pytest.mark.parametrize("name", LAUNCHERS)
def test_run_filters_and_repairs_for_an_agent_and_says_so(name: str) -> None:
    agent = AGENTS[name]
    script, mistakes = ScriptedModel(agent.calls), [agent.invalid]

    def model(request: Request) -> Turn:
        turn = script(request)
        return replace(turn, call=mistakes.pop()) if request.tools and mistakes else turn

    with serving(model) as upstream:
        process = launch.run(partial(wrapped, LAUNCHERS[name]), upstream.url, PROMPT)

    output, _, summary = process.stdout.rpartition("toolsift: ")
    print(summary)
    assert process.returncode == 0 and ANSWER in output, process.stdout
    requests = [request for request in upstream.requests if request.tools]
    assert INVOICE_RESULT in requests[-1].steps[-1][1]
    assert max(len(request.tools) for request in requests) < len(TOOL_NAMES) / 2
    assert re.match(r"\d+ requests, \d+ with tools\n", summary)
    assert re.search(r"Net saving, estimated +\$?[0.]*[1-9]", summary)
    assert "1 invalid call" in summary
