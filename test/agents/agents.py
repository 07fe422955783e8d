"""What the tests need to know of each agent."""

from dataclasses import dataclass
from functools import partial

import launch
from model import ANSWER
from script import Call

PROMPT = "Read the project notes and then fetch invoice 7"
READ_NOTES = "cat AGENTS.md"
INVOICE = {"id": "7"}
INVOICE_RESULT = "The server ran get_invoice"


@dataclass(frozen=True)
class Agent:
    launcher: launch.Launcher
    path: str
    # These calls answer PROMPT: the first uses a tool of the agent's own, and a later one gets the invoice.
    calls: list[Call]
    # This call names one of the agent's tools and breaks its schema.
    invalid: Call
    # The agent loads MCP tools on demand, which leaves toolsift nothing to filter.
    searches: bool = False
    # A session through toolsift costs less than this share of a direct one, unless the agent searches.
    max_cost: float = 1
    # A request for an MCP tool is sent with at most this share of the bytes of all such tools.
    max_bytes: float = 1 / 5


GET_INVOICE = Call("mcp__crm__get_invoice", INVOICE)
CLAUDE_BASH = Call("Bash", {"command": READ_NOTES})

AGENTS = {
    "opencode": Agent(
        launch.opencode,
        "/v1/chat/completions",
        calls=[Call("read", {"filePath": "AGENTS.md"}), Call("crm_get_invoice", INVOICE)],
        invalid=Call("read", {}),
    ),
    "qwen-code": Agent(
        launch.qwen_code,
        "/v1/chat/completions",
        calls=[
            Call("run_shell_command", {"command": READ_NOTES, "is_background": False}),
            Call("tool_search", {"query": f"select:{GET_INVOICE.name}"}),
            GET_INVOICE,
        ],
        invalid=Call("read_file", {}),
        searches=True,
    ),
    "gemini-cli": Agent(
        launch.gemini_cli,
        f"/v1beta/models/{launch.GEMINI_MODEL}:streamGenerateContent?alt=sse",
        calls=[Call("read_file", {"file_path": "AGENTS.md"}), Call("mcp_crm_get_invoice", INVOICE)],
        invalid=Call("read_file", {}),
        max_cost=0.7,
        max_bytes=1 / 4,
    ),
    "claude-code": Agent(
        partial(launch.claude_code, all_tools=False),
        "/v1/messages",
        calls=[CLAUDE_BASH, Call("ToolSearch", {"query": f"select:{GET_INVOICE.name}", "max_results": 5}), GET_INVOICE],
        invalid=Call("Read", {}),
        searches=True,
    ),
    "claude-code-all-tools": Agent(
        partial(launch.claude_code, all_tools=True),
        "/v1/messages",
        calls=[CLAUDE_BASH, GET_INVOICE],
        invalid=Call("Read", {}),
    ),
    "codex": Agent(
        partial(launch.codex, all_tools=False),
        "/v1/responses",
        calls=[
            Call("exec", {}, "functions", f'text(await tools.exec_command({{cmd: "{READ_NOTES}"}}))'),
            Call("exec", {}, "functions", f"text(await tools.{GET_INVOICE.name}({GET_INVOICE.json}))"),
        ],
        invalid=Call("sleep", {}, "clock"),
        searches=True,
    ),
    "codex-all-tools": Agent(
        partial(launch.codex, all_tools=True),
        "/v1/responses",
        calls=[Call("exec_command", {"cmd": READ_NOTES}), Call("get_invoice", INVOICE, "mcp__crm")],
        invalid=Call("exec_command", {}),
    ),
    "pydantic-ai": Agent(
        launch.pydantic_ai,
        "/v1/chat/completions",
        calls=[
            Call("read_file", {"path": "AGENTS.md"}),
            Call("crm_get_invoice", INVOICE),
            Call("final_result", {"summary": ANSWER}),
        ],
        invalid=Call("read_file", {}),
    ),
}
