"""llama-server and toolsift as child processes on loopback. Their logs go to the working folder."""

import os
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from urllib.request import urlopen

CONTEXT = 8192


def llama_server(folder: Path) -> AbstractContextManager[str]:
    """Serve the model with two slots, so that neither run evicts the other's cached prompt."""
    port = free_port()
    command = [f"{folder}/llama/bin/llama-server", "--model", f"{folder}/model.gguf", "--jinja", "--port", port]
    command += ["--parallel", "2", "--ctx-size", str(2 * CONTEXT), "--cache-ram", "0"]
    command += ["--threads", str(os.cpu_count())]
    # conda-forge's build has no instructions for 16-bit floats, and generates three times as fast without them.
    command += ["--flash-attn", "off", "--cache-type-k", "f32", "--cache-type-v", "f32"]
    return serving(command, {}, folder / "llama.log", f"http://127.0.0.1:{port}", f"http://127.0.0.1:{port}/health")


def toolsift(binary: Path, upstream: str, trace: Path) -> AbstractContextManager[str]:
    """Serve with the caller's TOOLSIFT_* variables, and report the input tokens of hidden rounds too."""
    listen, admin = f"127.0.0.1:{free_port()}", f"127.0.0.1:{free_port()}"
    command = [str(binary), "serve", "--upstream", upstream, "--listen", listen, "--admin-listen", admin]
    settings = {"TOOLSIFT_TRACE_FILE": str(trace), "TOOLSIFT_REPLIES_USAGE": "sum", "TOOLSIFT_STATE": "memory"}
    return serving(command, settings, trace.with_name("toolsift.log"), f"http://{listen}", f"http://{admin}/readyz")


def free_port() -> str:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return str(server.getsockname()[1])


@contextmanager
def serving(command: list[str], settings: dict[str, str], log: Path, url: str, probe: str) -> Iterator[str]:
    with log.open("w") as out, subprocess.Popen(command, env=os.environ | settings, stdout=out, stderr=out) as process:
        try:
            while not answers(probe):
                if process.poll() is not None:
                    raise SystemExit(f"{command[0]} did not start: see {log}")
                time.sleep(0.2)
            yield url
        finally:
            process.terminate()


def answers(url: str) -> bool:
    try:
        with urlopen(url, timeout=5):
            return True
    except OSError:
        return False
