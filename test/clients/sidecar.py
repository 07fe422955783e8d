"""Runs the binary that the variable BINARY names."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryDirectory


@contextmanager
def toolsift(*upstreams: str, **variables: str) -> Iterator[str]:
    """Yield the address of a toolsift that has learnt nothing, with no embedding model, and settings from variables."""
    command = [os.environ["BINARY"], "serve", *(f"--upstream={upstream}/v1" for upstream in upstreams)]
    command += ["--listen", "127.0.0.1:0", "--admin-listen", "127.0.0.1:0"]
    with TemporaryDirectory() as home:
        environment = {"HOME": home, "TOOLSIFT_EMBEDDINGS_ENABLED": "false", **variables}
        with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as process:
            assert process.stderr
            try:
                lines = map(json.loads, process.stderr)
                yield "http://" + next(line["listen"] for line in lines if "listen" in line)
            finally:
                process.terminate()
                sys.stderr.write(process.stderr.read())
