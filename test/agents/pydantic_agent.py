"""A small coding agent on pydantic-ai, with three tools of its own and a structured result.

Usage: pydantic_agent.py MCP.json PROMPT
"""

import subprocess
import sys
from pathlib import Path

from pydantic import BaseModel
from pydantic_ai import Agent
from pydantic_ai.mcp import load_mcp_toolsets


class Report(BaseModel):
    summary: str


def run_command(command: str) -> str:
    """Run a shell command in the project's folder, and return what it printed."""
    return subprocess.run(["bash", "-c", command], capture_output=True, text=True).stdout


def read_file(path: str) -> str:
    """Return the contents of a file."""
    return Path(path).read_text()


def write_file(path: str, content: str) -> None:
    """Replace the contents of a file."""
    Path(path).write_text(content)


def main() -> None:
    servers, prompt = sys.argv[1:]
    agent = Agent(
        "openai-chat:scripted",
        instructions="You are a coding agent.\n\n" + Path("AGENTS.md").read_text(),
        tools=[run_command, read_file, write_file],
        toolsets=load_mcp_toolsets(servers),
        output_type=Report,
    )
    print(agent.run_sync(prompt).output.summary)


if __name__ == "__main__":
    main()
