"""One tool loop in each SDK, as its users write it. Only the base URL tells of toolsift."""

import asyncio
import json
import subprocess
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import agents
import anthropic
import openai
from agents.tool_context import ToolContext
from anthropic.types import MessageParam, ToolResultBlockParam
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage
from langchain_openai import ChatOpenAI
from openai.types.chat import ChatCompletion
from openai.types.responses import Response
from pydantic import SecretStr

from script import PROMPT, RESULT, TOOLS, Call, Json

KEY = "test-key"
GPT = "gpt-4.1"
CLAUDE = "claude-sonnet-4-5"


@dataclass
class App:
    """An application, and all that its SDK has shown it."""

    url: str
    stream: bool
    ran: list[Call] = field(default_factory=list)
    text: str = ""
    seen: list[object] = field(default_factory=list)  # every event and reply

    def run(self, name: str, arguments: Json) -> str:
        self.ran.append(Call(name, arguments))
        return RESULT


def openai_chat(app: App) -> None:
    api = openai.OpenAI(base_url=f"{app.url}/v1", api_key=KEY).chat.completions
    messages: list[Any] = [{"role": "user", "content": PROMPT}]
    tools: list[Any] = [{"type": "function", "function": tool} for tool in TOOLS]
    while True:
        completion: ChatCompletion
        if app.stream:
            with api.stream(model=GPT, messages=messages, tools=tools) as stream:
                app.seen += stream
                completion = stream.get_final_completion()
        else:
            completion = api.create(model=GPT, messages=messages, tools=tools)
        message = completion.choices[0].message
        app.seen.append(completion)
        app.text += message.content or ""
        if not message.tool_calls:
            return
        messages.append(message)
        for call in message.tool_calls:
            assert call.type == "function"
            result = app.run(call.function.name, json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})


def openai_responses(app: App, chained: bool) -> None:
    api = openai.OpenAI(base_url=f"{app.url}/v1", api_key=KEY).responses
    tools = [{"type": "function", **tool} for tool in TOOLS]
    request: Json = {"model": GPT, "tools": tools, "input": [{"role": "user", "content": PROMPT}]}
    while True:
        response: Response
        if app.stream:
            with api.stream(**request) as stream:
                app.seen += stream
                response = stream.get_final_response()
        else:
            response = api.create(**request)
        app.seen.append(response)
        app.text += response.output_text
        results = [
            {"type": "function_call_output", "call_id": c.call_id, "output": app.run(c.name, json.loads(c.arguments))}
            for c in response.output
            if c.type == "function_call"
        ]
        if not results:
            return
        if chained:
            request |= {"previous_response_id": response.id, "input": results}
        else:
            request["input"] += [*response.output, *results]


def anthropic_messages(app: App, api: anthropic.resources.Messages | None = None, model: str = CLAUDE) -> None:
    api = api or anthropic.Anthropic(base_url=app.url, api_key=KEY).messages
    messages: list[MessageParam] = [{"role": "user", "content": PROMPT}]
    tools = [{"name": t["name"], "description": t["description"], "input_schema": t["parameters"]} for t in TOOLS]
    request: Json = {"model": model, "max_tokens": 1024, "tools": tools, "messages": messages}
    while True:
        message: anthropic.types.Message
        if app.stream:
            with api.stream(**request) as stream:
                app.seen += stream
                message = stream.get_final_message()
        else:
            message = api.create(**request)
        app.seen.append(message)
        app.text += "".join(block.text for block in message.content if block.type == "text")
        if message.stop_reason != "tool_use":
            return
        results: list[ToolResultBlockParam] = [
            {"type": "tool_result", "tool_use_id": block.id, "content": app.run(block.name, block.input)}
            for block in message.content
            if block.type == "tool_use"
        ]
        messages += [{"role": "assistant", "content": message.content}, {"role": "user", "content": results}]


def openai_agents(app: App, responses: bool) -> None:
    async def invoke(context: ToolContext[None], arguments: str) -> str:
        return app.run(context.tool_name, json.loads(arguments))

    async def run() -> agents.result.RunResultBase:
        tools: list[agents.Tool] = [
            agents.FunctionTool(tool["name"], tool["description"], tool["parameters"], invoke) for tool in TOOLS
        ]
        agent = agents.Agent[None]("assistant", model=GPT, tools=tools)
        async with openai.AsyncOpenAI(base_url=f"{app.url}/v1", api_key=KEY) as client:
            config = agents.RunConfig(
                model_provider=agents.OpenAIProvider(openai_client=client, use_responses=responses)
            )
            if not app.stream:
                return await agents.Runner.run(agent, PROMPT, run_config=config)
            streamed = agents.Runner.run_streamed(agent, PROMPT, run_config=config)
            async for event in streamed.stream_events():
                if event.type == "raw_response_event":
                    app.seen.append(event.data)
            return streamed

    result = asyncio.run(run())
    app.seen += result.raw_responses
    app.text = agents.ItemHelpers.text_message_outputs(result.new_items)


def langchain(app: App, responses: bool) -> None:
    chat = ChatOpenAI(model=GPT, base_url=f"{app.url}/v1", api_key=SecretStr(KEY), use_responses_api=responses)
    model = chat.bind_tools(TOOLS)
    messages: list[BaseMessage] = [HumanMessage(PROMPT)]
    while True:
        message = model.invoke(messages, stream=app.stream)
        assert isinstance(message, AIMessage)
        app.seen.append(message)
        app.text += message.text
        if not message.tool_calls:
            return
        messages.append(message)
        messages += [ToolMessage(app.run(c["name"], c["args"]), tool_call_id=c["id"]) for c in message.tool_calls]


class VercelError(Exception):
    """An error that the AI SDK threw or reported."""


def vercel(app: App, provider: str) -> None:
    job = {"url": app.url, "stream": app.stream, "provider": provider, "key": KEY}
    job |= {"model": CLAUDE if provider == "anthropic" else GPT, "prompt": PROMPT, "result": RESULT}
    command = ["node", str(Path(__file__).with_name("dist") / "vercel.js")]
    node = subprocess.run(
        command, input=json.dumps(job | {"tools": TOOLS}).encode(), stdout=subprocess.PIPE, check=True
    )
    outcome = json.loads(node.stdout)
    app.ran, app.text, app.seen = [Call(**call) for call in outcome["ran"]], outcome["text"], outcome["seen"]
    if outcome["errors"]:
        raise VercelError(outcome["errors"])
