"""A shop's help desk on LangGraph. It reads a message from each line of its input, and answers it.

toolsift run --config config.yaml --upstream openai -- python agent.py --tenant staff
"""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.prebuilt import tools_condition

TOOLS = json.loads(Path(__file__).with_name("tools.json").read_text(encoding="utf-8"))
PROMPT = "你是一家网店的客服助手。用工具查询和办理业务。回答要简短。"


def run_tool(name: str, arguments: dict[str, Any]) -> str:
    """Stand in for the shop's systems. A real application does the work here."""
    print(f"[{name} {json.dumps(arguments, ensure_ascii=False)}]")
    return json.dumps({"status": "ok", "note": "这是示例。没有真实数据。"}, ensure_ascii=False)


def build(model: str, tenant: str) -> CompiledStateGraph[MessagesState]:
    """Return the usual loop of a model and its tools. It declares every tool, and toolsift chooses among them."""
    # The client takes its base URL from OPENAI_BASE_URL, which `toolsift run` sets.
    chat = ChatOpenAI(model=model, default_headers={"X-Tenant": tenant}).bind_tools(TOOLS)

    def ask_model(state: MessagesState) -> MessagesState:
        return {"messages": [chat.invoke(state["messages"])]}

    def run_tools(state: MessagesState) -> MessagesState:
        last = state["messages"][-1]
        calls = last.tool_calls if isinstance(last, AIMessage) else []
        return {"messages": [ToolMessage(run_tool(c["name"], c["args"]), tool_call_id=c["id"]) for c in calls]}

    graph = StateGraph(MessagesState)
    graph.add_node("model", ask_model)
    graph.add_node("tools", run_tools)
    graph.add_edge(START, "model")
    graph.add_conditional_edges("model", tools_condition)
    graph.add_edge("tools", "model")
    return graph.compile()


def main() -> None:
    parser = argparse.ArgumentParser(description="A shop's help desk.")
    parser.add_argument("--model", default="gpt-5.4")
    parser.add_argument("--tenant", default="customer", choices=["customer", "staff"])
    options = parser.parse_args()

    agent = build(options.model, options.tenant)
    history: list[AnyMessage] = [SystemMessage(PROMPT)]
    for line in filter(None, map(str.strip, sys.stdin)):
        # A request for confirmation is an ordinary answer, so it stays in the history and the next line replies to it.
        question: MessagesState = {"messages": [*history, HumanMessage(line)]}
        history = agent.invoke(question)["messages"]
        print(history[-1].text, flush=True)


if __name__ == "__main__":
    main()
