"""A scripted model, and the bill of a provider with a prompt cache."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from script import Call, Json, Request, Turn

ANSWER = "The work is done."
SYSTEM_KEYS = ("system", "instructions", "systemInstruction")


def prompt_blocks(body: Json) -> list[str]:
    """Return a request's prompt in the order in which providers cache it."""
    blocks = [body.get(key) for key in ("tools", *SYSTEM_KEYS)]
    blocks += body.get("messages") or body.get("contents") or body["input"]
    return [json.dumps(without_breakpoints(block)) for block in blocks if block]


def without_breakpoints(value: object) -> object:
    if isinstance(value, dict):
        return {key: without_breakpoints(member) for key, member in value.items() if key != "cache_control"}
    if isinstance(value, list):
        return [without_breakpoints(element) for element in value]
    return value


@dataclass
class Bill:
    """Four bytes make a token. The longest prefix that was seen before costs 0.1 a token, and the rest 1.25."""

    total: float = 0
    prefixes: set[int] = field(default_factory=set)

    def charge(self, body: Json) -> tuple[int, int]:
        """Return the tokens of a request's prompt, and how many of them were cached."""
        prefix = tokens = cached = 0
        for block in prompt_blocks(body):
            prefix = hash((prefix, block))
            tokens += len(block) // 4
            if prefix in self.prefixes:
                cached = tokens
            self.prefixes.add(prefix)
        self.total += 0.1 * cached + 1.25 * (tokens - cached)
        return tokens, cached


@dataclass
class ScriptedModel:
    """Makes some calls in order and then answers. Like a real model, it calls only tools that it is shown."""

    calls: Sequence[Call] = ()
    bill: Bill = field(default_factory=Bill)

    def __call__(self, request: Request) -> Turn:
        tokens, cached = self.bill.charge(request.body)
        return replace(self.next_turn(request), input_tokens=tokens, cached_tokens=cached)

    def next_turn(self, request: Request) -> Turn:
        made = [call for call, _ in request.steps if call.name != "find_tools"]
        if len(made) >= len(self.calls):
            return Turn(ANSWER)
        call = self.calls[len(made)]
        if call.name in request.tools:
            return Turn(call=call)
        if "find_tools" in request.tools:
            return Turn(call=Call("find_tools", {"names": [call.name]}))
        return Turn(f"I do not have {call.name}.")
