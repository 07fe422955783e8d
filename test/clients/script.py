"""The scenario: an application with 121 tools, and a model that needs one search and one repair."""

import json
from dataclasses import dataclass
from itertools import product
from typing import Any

Json = dict[str, Any]

# No word of the prompt matches the tool that answers it, so the first round lacks that tool.
PROMPT = "What is invoice 7 worth in Norway?"
TOOL = "convert_currency"
VALID = {"amount": 120, "to": "NOK"}
INVALID = {"amount": 120, "to": "GOLD"}
RESULT = "1290 NOK"
PREAMBLE = "Let me look that up."
ANSWER = "It is worth 1290 NOK."


def _tool(name: str, description: str, **properties: Json) -> Json:
    parameters = {"type": "object", "properties": properties, "required": list(properties)}
    return {"name": name, "description": description, "parameters": parameters}


TOOLS = [
    _tool(
        f"{verb}_{noun}",
        f"{verb.title()} one {noun} of the current workspace, and return its fields as they stand afterwards.",
        id={"type": "string", "description": f"The identifier of the {noun}"},
    )
    for noun, verb in product(
        ["invoice", "ticket", "order", "contact", "event", "file", "task", "note", "device", "team", "lead", "page"],
        ["get", "create", "update", "delete", "archive", "restore", "copy", "share", "lock", "tag"],
    )
] + [_tool(TOOL, "Exchange money.", amount={"type": "number"}, to={"type": "string", "enum": ["NOK", "USD"]})]


@dataclass(frozen=True)
class Call:
    name: str
    arguments: Json
    namespace: str = ""  # Only Responses has namespaces.
    free_text: str = ""  # A custom tool on Responses takes this in place of arguments.

    @property
    def json(self) -> str:
        return json.dumps(self.arguments)


@dataclass(frozen=True)
class Turn:
    text: str = ""
    call: Call | None = None
    input_tokens: int = 900
    cached_tokens: int = 0  # These are among the input tokens.


@dataclass(frozen=True)
class Request:
    """What the model is shown, whatever the protocol."""

    tools: list[str]
    steps: list[tuple[Call, str]]  # the calls so far, each with its result
    body: Json


SEARCH = Call("find_tools", {"query": "convert currency"})


def next_turn(request: Request, stubborn: bool = False) -> Turn:
    """Return the model's reply. A stubborn model never corrects its call."""
    if TOOL not in request.tools:
        return Turn(PREAMBLE, SEARCH)
    calls = [call for call, _ in request.steps]
    if Call(TOOL, VALID) in calls:
        return Turn(ANSWER)
    corrects = Call(TOOL, INVALID) in calls and not stubborn
    return Turn(call=Call(TOOL, VALID if corrects else INVALID))
