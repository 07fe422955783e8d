"""What llama.cpp's server, at build 9222, makes of the agents' own schemes for tools.

It loses some of them without an error, and refuses others.
"""

from protocols import Messages, Refusal, Responses
from script import Json, Request, Turn
from upstream import Upstream

ITEM_TYPES = {"message", "reasoning", "function_call", "function_call_output"}


class LlamaResponses(Responses):
    def read(self, body: Json) -> Request:
        items = self.history(body)
        if any(item.get("type", "message") not in ITEM_TYPES for item in items):
            raise Refusal("Cannot determine type of 'item'")
        functions = [tool for tool in body.get("tools", []) if tool["type"] == "function"]
        items = [{key: value for key, value in item.items() if key != "namespace"} for item in items]
        return super().read(body | {"tools": functions, "input": items})

    def write(self, body: Json, turn: Turn) -> tuple[Json, list[Json]]:
        """Its streams number neither events nor items."""
        whole, events = super().write(body, turn)
        numbers = ("sequence_number", "output_index")
        return whole, [{key: value for key, value in event.items() if key not in numbers} for event in events]


class LlamaMessages(Messages):
    def read(self, body: Json) -> Request:
        """Every tool is shown, deferred or not. Of a result, only the text is kept."""
        messages = [message | {"content": known_blocks(message["content"])} for message in body["messages"]]
        return super().read(body | {"messages": messages})


def known_blocks(content: str | list[Json]) -> str | list[Json]:
    if isinstance(content, str):
        return content
    kept = [block for block in content if block["type"] in ("text", "thinking", "tool_use", "tool_result")]
    return [block | {"content": text_of(block["content"])} if "content" in block else block for block in kept]


def text_of(content: str | list[Json]) -> str:
    return content if isinstance(content, str) else "".join(block.get("text", "") for block in content)


def imitate_llama(upstream: Upstream) -> None:
    upstream.software = "llama.cpp"
    upstream.protocols |= {"/v1/responses": LlamaResponses(), "/v1/messages": LlamaMessages()}
