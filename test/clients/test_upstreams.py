"""What two vendors' SDKs get from one toolsift at the same time."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

import clients
from clients import App
from script import ANSWER, TOOL, TOOLS, VALID, Call, Request, Turn, next_turn
from sidecar import toolsift
from upstream import serving


@pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])
def test_one_process_serves_openai_and_anthropic_at_once(stream: bool) -> None:
    both_asked = Barrier(2, timeout=120)

    def in_step(request: Request) -> Turn:
        """Answer a round only while the other upstream has one open too."""
        both_asked.wait()
        return next_turn(request)

    with (
        serving(in_step) as gpt,
        serving(in_step) as claude,
        toolsift(f"openai={gpt.url}", f"anthropic={claude.url}") as url,
        ThreadPoolExecutor() as pool,
    ):
        apps = App(f"{url}/openai", stream), App(f"{url}/anthropic", stream)
        for loop in [pool.submit(clients.openai_chat, apps[0]), pool.submit(clients.anthropic_messages, apps[1])]:
            loop.result()

    for app, upstream, model in zip(apps, [gpt, claude], [clients.GPT, clients.CLAUDE], strict=True):
        assert app.ran == [Call(TOOL, VALID)]
        assert app.text.endswith(ANSWER)
        # Each upstream got a search, a repair, the call and the answer, all from its own SDK.
        assert [request.body["model"] for request in upstream.requests] == [model] * 4
        assert max(len(request.tools) for request in upstream.requests) < len(TOOLS) / 4
