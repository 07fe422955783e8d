"""Messages as the newest Claude models speak it: tools can come late, and thinking is bound to all before it."""

import hashlib
import json
from dataclasses import replace

from model import without_breakpoints
from protocols import THINKING, Messages, Refusal
from script import Json, Request, Turn


def listed(content: str | list[Json]) -> list[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def sign(prompt: Json) -> str:
    return hashlib.sha256(json.dumps(without_breakpoints(prompt), sort_keys=True).encode()).hexdigest()


class SigningMessages(Messages):
    """Its requests have as their body only what the model reads, which is also what is billed."""

    def __init__(self) -> None:
        self.thoughts = 0  # These are the thinking blocks of the latest request.

    def read(self, body: Json) -> Request:
        prompt, self.thoughts = self.render(body)
        request = super().read(prompt)
        blocks = [block for message in prompt["messages"] for block in message["content"]]
        late = [block["tool"]["name"] for block in blocks if block["type"] == "tool_addition"]
        return replace(request, tools=request.tools + late)

    def write(self, body: Json, turn: Turn) -> tuple[Json, list[Json]]:
        signature = sign(self.render(body)[0])
        whole, events = json.loads(json.dumps(super().write(body, turn)).replace(THINKING["signature"], signature))
        return whole, events

    def render(self, body: Json) -> tuple[Json, int]:
        """Return the prompt with each added tool spelt out, and the number of thinking blocks that it left out."""
        tools = {tool["name"]: tool for tool in body.get("tools", [])}
        messages: list[Json] = []
        prompt = {
            "tools": [tool for tool in tools.values() if not tool.get("defer_loading")],
            "system": listed(body.get("system", [])),
            "messages": messages,
        }
        thoughts = 0
        for message in body["messages"]:
            if message["role"] == "system" and (not messages or messages[-1]["role"] == "assistant"):
                raise Refusal("A system message must follow a user message.")
            content = []
            for block in listed(message.get("content", [])):
                if block["type"] == "thinking":
                    if block["signature"] != sign(prompt):
                        raise Refusal("The block is bound to a different conversation.")
                    thoughts += 1
                elif block["type"] == "tool_addition":
                    content.append(block | {"tool": tools[block["tool"]["name"]]})
                else:
                    content.append(block)
            messages.append({"role": message["role"], "content": content})
        return prompt, thoughts
