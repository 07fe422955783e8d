"""An upstream and a toolsift for each test, since toolsift learns which tools an application calls."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from threading import Thread

import pytest

from upstream import Upstream


@pytest.fixture
def upstream() -> Iterator[Upstream]:
    with Upstream() as server:
        Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()
    assert server.refusals == []


@pytest.fixture
def url(upstream: Upstream) -> Iterator[str]:
    """The address of a toolsift with default settings, less the embedding model."""
    command = [os.environ["BINARY"], "serve", "--upstream", f"http://127.0.0.1:{upstream.server_port}/v1"]
    command += ["--listen", "127.0.0.1:0", "--admin-listen", "127.0.0.1:0"]
    environment = {"TOOLSIFT_EMBEDDINGS_ENABLED": "false"}
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as toolsift:
        assert toolsift.stderr
        try:
            yield "http://" + json.loads(toolsift.stderr.readline())["listen"]
        finally:
            toolsift.terminate()
            sys.stderr.write(toolsift.stderr.read())
