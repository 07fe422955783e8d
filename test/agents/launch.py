"""How each agent is started: unmodified, in a home of its own, with a dummy key and with telemetry off."""

import json
import os
import platform
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from servers import PROJECT_NOTES, SERVERS

HERE = Path(__file__).resolve().parent
MODULES = HERE / "node_modules"
# npm installs each native program in a package that is named after the processor.
PROCESSOR = {"x86_64": "x64", "aarch64": "arm64"}[platform.machine()]
KEY = "dummy-key"
GEMINI_MODEL = "gemini-3-flash-preview"


@dataclass(frozen=True)
class Session:
    """What one run of an agent is given."""

    url: str
    prompt: str
    home: Path

    def server_commands(self) -> dict[str, list[str]]:
        program = [sys.executable, str(HERE / "mcp_server.py")]
        return {name: [*program, self.write(f"{name}.json", tools)] for name, tools in SERVERS.items()}

    def mcp_servers(self) -> dict[str, dict[str, Any]]:
        """Return the servers in the form that most clients read under the key `mcpServers`."""
        return {name: {"command": words[0], "args": words[1:]} for name, words in self.server_commands().items()}

    def write(self, name: str, content: object) -> str:
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(content))
        return str(path)


@dataclass(frozen=True)
class Command:
    arguments: list[str]
    variables: dict[str, str]

    def environment(self, home: Path) -> dict[str, str]:
        """Return the whole environment, which takes only PATH from the suite's, so that no real key gets in."""
        common = {"PATH": os.environ["PATH"], "HOME": str(home), "TMPDIR": str(home), "LANG": "C.UTF-8"}
        return common | {"SHELL": "/bin/bash", "DO_NOT_TRACK": "1", "OTEL_SDK_DISABLED": "true"} | self.variables


Launcher = Callable[[Session], Command]


def run(launcher: Launcher, url: str, prompt: str) -> subprocess.CompletedProcess[str]:
    """Run an agent to its end in a new project, and return all that it printed as stdout."""
    with TemporaryDirectory() as folder:
        home = Path(folder)
        project = home / "project"
        project.mkdir()
        for name in ["AGENTS.md", "CLAUDE.md"]:
            (project / name).write_text(PROJECT_NOTES)
        command = launcher(Session(url, prompt, home))
        # In a process namespace of its own, whatever the agent has started ends with it.
        return subprocess.run(
            ["unshare", "--pid", "--kill-child", "--mount-proc", *command.arguments],
            cwd=project,
            env=command.environment(home),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=300,
        )


def opencode(session: Session, *, claude_model: str = "", url_from_environment: bool = False) -> Command:
    """Speak Chat Completions, or Messages if a Claude model is named."""
    model = claude_model or "scripted"
    url = f"{session.url}/v1"
    provider: dict[str, object] = {
        "npm": "@ai-sdk/anthropic" if claude_model else "@ai-sdk/openai-compatible",
        "options": {"baseURL": "{env:OPENAI_BASE_URL}" if url_from_environment else url, "apiKey": KEY},
        "models": {model: {}},
    }
    settings = {
        "provider": {"toolsift": provider},
        "model": f"toolsift/{model}",
        "mcp": {name: {"type": "local", "command": words} for name, words in session.server_commands().items()},
        "autoupdate": False,
        "share": "disabled",
        "snapshot": False,
    }
    variables = {
        "OPENCODE_CONFIG": session.write("opencode.json", settings),
        "OPENCODE_DISABLE_MODELS_FETCH": "1",
        "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1",
        "OPENCODE_DISABLE_LSP_DOWNLOAD": "1",
        "npm_config_offline": "true",
    }
    if url_from_environment:
        variables["OPENAI_BASE_URL"] = url
    program = MODULES / f"opencode-linux-{PROCESSOR}/bin/opencode"
    return Command([str(program), "run", "--title", "test", session.prompt], variables)


def qwen_code(session: Session) -> Command:
    settings = {
        "mcpServers": {name: server | {"trust": True} for name, server in session.mcp_servers().items()},
        "security": {"auth": {"selectedType": "openai"}},
        "privacy": {"usageStatisticsEnabled": False},
        "telemetry": {"enabled": False},
        "general": {"enableAutoUpdate": False},
    }
    session.write(".qwen/settings.json", settings)
    variables = {"OPENAI_BASE_URL": f"{session.url}/v1", "OPENAI_API_KEY": KEY, "OPENAI_MODEL": "qwen3-coder-plus"}
    return Command([str(MODULES / ".bin/qwen"), "--yolo", session.prompt], variables)


def gemini_cli(session: Session) -> Command:
    settings = {
        "mcpServers": {name: server | {"trust": True} for name, server in session.mcp_servers().items()},
        "context": {"fileName": "AGENTS.md"},
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": False},
        "telemetry": {"enabled": False},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    }
    session.write(".gemini/settings.json", settings)
    variables = {"GOOGLE_GEMINI_BASE_URL": session.url, "GEMINI_API_KEY": KEY, "GEMINI_CLI_TRUST_WORKSPACE": "true"}
    arguments = [str(MODULES / ".bin/gemini"), "--yolo", "--model", GEMINI_MODEL, "--prompt", session.prompt]
    return Command(arguments, variables)


def claude_code(session: Session, *, all_tools: bool, model: str = "claude-sonnet-4-6") -> Command:
    variables = {
        "ANTHROPIC_BASE_URL": session.url,
        "ANTHROPIC_API_KEY": KEY,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "DISABLE_AUTOUPDATER": "1",
        "DISABLE_TELEMETRY": "1",
    }
    if all_tools:
        variables |= {"ENABLE_TOOL_SEARCH": "false", "ANTHROPIC_MODEL": model}
    program = MODULES / f"@anthropic-ai/claude-code-linux-{PROCESSOR}/claude"
    servers = session.write("mcp.json", {"mcpServers": session.mcp_servers()})
    allowed = ["Bash", "Read", *(f"mcp__{name}" for name in SERVERS)]
    arguments = [str(program), "--print", session.prompt, "--mcp-config", servers, "--allowedTools", *allowed]
    return Command(arguments, variables)


def codex(session: Session, *, all_tools: bool, model: str = "") -> Command:
    settings: dict[str, object] = {
        "model_provider": "toolsift",
        "model_providers.toolsift.name": "toolsift",
        "model_providers.toolsift.base_url": f"{session.url}/v1",
        "model_providers.toolsift.env_key": "OPENAI_API_KEY",
        "analytics.enabled": False,
        "check_for_update_on_startup": False,
        # Codex's own sandbox needs namespaces that a container may not grant, and the script runs only `cat`.
        "sandbox_mode": "danger-full-access",
    }
    if all_tools or model:
        settings["model"] = model or "scripted"
    for name, server in session.mcp_servers().items():
        entry = server | {"required": True, "default_tools_approval_mode": "approve"}
        settings |= {f"mcp_servers.{name}.{key}": value for key, value in entry.items()}
    overrides = [f"--config={key}={json.dumps(value)}" for key, value in settings.items()]
    arguments = [str(MODULES / ".bin/codex"), "exec", "--skip-git-repo-check", *overrides, session.prompt]
    return Command(arguments, {"OPENAI_API_KEY": KEY})


def pydantic_ai(session: Session) -> Command:
    servers = session.write("mcp.json", {"mcpServers": session.mcp_servers()})
    variables = {"OPENAI_BASE_URL": f"{session.url}/v1", "OPENAI_API_KEY": KEY}
    return Command([sys.executable, str(HERE / "pydantic_agent.py"), servers, session.prompt], variables)
