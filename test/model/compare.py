"""Ask a real model each case of a data folder, directly and through toolsift, and compare the replies.

The folder holds tools.json (OpenAI tools) and cases.jsonl ({"id", "messages", "expect"}). The
model's context is small, so the catalog is a seeded sample: the expected tools of cases drawn at
random, as many as fit. The cases are all those that this sample can answer.
"""

import argparse
import json
import random
import sys
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import mean, median
from typing import Any

import jsonschema
import openai

import servers

Json = dict[str, Any]
Catalog = dict[str, Json]  # tools by name


@dataclass
class Reply:
    case: str
    expect: list[str]
    id: str = ""  # toolsift's, which the trace has too
    calls: list[tuple[str, str]] = field(default_factory=list)  # names and arguments
    valid: int = 0
    text: str = ""
    error: str = ""
    prompt_tokens: int | None = None
    cached_tokens: int = 0
    first_token_seconds: float | None = None
    seconds: float = 0


def sample(tools: Catalog, cases: list[Json], budget: int, tokens: Callable[[Json], int]) -> Catalog:
    """Take the expected tools of the first cases, then any others, while they fit the budget of tokens."""
    chosen: set[str] = set()
    for names in [case["expect"] for case in cases] + [[name] for name in tools]:
        cost = sum(tokens(tools[name]) for name in set(names) - chosen)
        if cost <= budget:
            budget -= cost
            chosen.update(names)
    return {name: tool for name, tool in tools.items() if name in chosen}


def is_valid(tools: Catalog, name: str, arguments: str) -> bool:
    """Judge a call without toolsift: a declared tool, its schema satisfied, and no undeclared parameter."""
    try:
        schema = {"additionalProperties": False} | tools[name]["function"].get("parameters", {})
        jsonschema.validators.validator_for(schema)(schema).validate(json.loads(arguments))
    except (KeyError, ValueError, jsonschema.ValidationError):
        return False
    return True


def ask(client: openai.OpenAI, slot: int, tools: Catalog, case: Json) -> Reply:
    reply, start = Reply(case["id"], case["expect"]), time.monotonic()
    request: Json = {"model": "smollm2", "messages": case["messages"], "tools": list(tools.values())}
    request |= {"temperature": 0, "max_tokens": 256, "stream_options": {"include_usage": True}}
    calls: dict[int, tuple[str, str]] = {}
    try:
        stream = client.chat.completions.create(**request, stream=True, extra_body={"id_slot": slot})
        reply.id = stream.response.headers.get("X-Toolsift-Request-Id", "")
        for chunk in stream:
            if usage := chunk.usage:
                reply.prompt_tokens = usage.prompt_tokens
                reply.cached_tokens = (usage.prompt_tokens_details and usage.prompt_tokens_details.cached_tokens) or 0
            for delta in (choice.delta for choice in chunk.choices if choice.delta.content or choice.delta.tool_calls):
                reply.first_token_seconds = reply.first_token_seconds or time.monotonic() - start
                reply.text += delta.content or ""
                for call in delta.tool_calls or []:
                    if part := call.function:
                        name, arguments = calls.get(call.index, ("", ""))
                        calls[call.index] = name + (part.name or ""), arguments + (part.arguments or "")
        reply.calls = list(calls.values())
    except openai.APIError as error:
        reply.error = error.message
        if isinstance(error, openai.APIStatusError):
            reply.id = error.response.headers.get("X-Toolsift-Request-Id", "")
    reply.seconds = time.monotonic() - start
    reply.valid = sum(is_valid(tools, *call) for call in reply.calls)
    return reply


def figures(replies: list[Reply]) -> dict[str, str]:
    def average(kind: Callable[[list[float]], float], values: list[float]) -> str:
        return f"{kind(values):.1f}" if values else "-"

    # The first call must be an expected one; where none is expected, there must be none.
    right = sum(r.calls[0][0] in r.expect if r.calls else not r.expect and not r.error for r in replies)
    counted = [(r.prompt_tokens, r.cached_tokens) for r in replies if r.prompt_tokens is not None]
    waits = [r.first_token_seconds for r in replies if r.first_token_seconds is not None]
    return {
        "Right tool": f"{right} of {len(replies)}",
        "Valid calls": f"{sum(r.valid for r in replies)} of {sum(len(r.calls) for r in replies)}",
        "Errors": str(sum(bool(r.error) for r in replies)),
        "Prompt tokens over all rounds, mean": average(mean, [total for total, _ in counted]),
        "Of those not cached, mean": average(mean, [total - cached for total, cached in counted]),
        "Seconds to the first token, cold": average(median, waits[:1]),
        "Seconds to the first token after that, median": average(median, waits[1:]),
        "Seconds to the whole reply, median": average(median, [r.seconds for r in replies]),
    }


def hidden_figures(replies: list[Reply], trace: Path) -> dict[str, str]:
    """A miss is a first round that had none of the expected tools."""
    records = {record["id"]: record for record in read_lines(trace) if "id" in record}
    traced = [(set(r.expect), records[r.id]) for r in replies if r.id in records]
    filtered = [(expect, record) for expect, record in traced if not record.get("sent_all")]
    misses = [record for expect, record in filtered if expect and expect.isdisjoint(record.get("sent", []))]
    return {
        "Requests filtered": f"{len(filtered)} of {len(traced)}",
        "Requests with a repair": str(sum("repairs" in record for _, record in traced)),
        "Requests with a search": str(sum("searches" in record for _, record in traced)),
        "Misses followed by a search": f"{sum('searches' in record for record in misses)} of {len(misses)}",
    }


def read_lines(path: Path) -> list[Json]:
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines if line.strip()]


def options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="run", description=__doc__)
    parser.add_argument("binary", type=Path, help="toolsift; TOOLSIFT_* variables reach it")
    parser.add_argument("folder", type=Path, help="has the model, and gets the logs, the trace and replies.jsonl")
    parser.add_argument("data", type=Path, help="the data folder")
    parser.add_argument("--minutes", type=float, default=30, help="start no case after this long (default 30)")
    parser.add_argument("--catalog-tokens", type=int, default=5000, help="the size of the sample (default 5000)")
    parser.add_argument("--full-catalog", action="store_true", help="give toolsift every tool, not the sample")
    parser.add_argument("--seed", type=int, default=1)
    return parser.parse_args()


def connect(url: str) -> openai.OpenAI:
    return openai.OpenAI(base_url=url, api_key="none", max_retries=0, timeout=1800)


def main() -> None:
    args = options()
    tools = {tool["function"]["name"]: tool for tool in json.loads((args.data / "tools.json").read_bytes())}
    cases = read_lines(args.data / "cases.jsonl")
    random.Random(args.seed).shuffle(cases)
    trace = args.folder / "trace.jsonl"
    trace.unlink(missing_ok=True)

    direct: list[Reply] = []
    proxied: list[Reply] = []
    with (
        servers.llama_server(args.folder) as llama_url,
        servers.toolsift(args.binary.resolve(), llama_url, trace) as toolsift_url,
        (args.folder / "replies.jsonl").open("w", buffering=1) as log,
    ):
        llama, toolsift = connect(f"{llama_url}/v1"), connect(f"{toolsift_url}/v1")

        def tokens(tool: Json) -> int:
            body = {"content": json.dumps(tool, ensure_ascii=False)}
            return len(llama.post(f"{llama_url}/tokenize", body=body, cast_to=dict[str, list[int]])["tokens"])

        sampled = sample(tools, cases, args.catalog_tokens, tokens)
        offered = tools if args.full_catalog else sampled
        cases = [case for case in cases if sampled.keys() >= set(case["expect"])]
        deadline = time.monotonic() + 60 * args.minutes
        for case in cases:
            if time.monotonic() > deadline:
                break
            direct.append(ask(llama, 0, sampled, case))
            proxied.append(ask(toolsift, 1, offered, case))
            print(json.dumps({"direct": asdict(direct[-1]), "proxied": asdict(proxied[-1])}), file=log)
            print(f"{len(direct)} of {len(cases)}", file=sys.stderr)

    print(f"{args.data.name}, seed {args.seed}: {len(direct)} cases, and a sample of its {len(tools)} tools\n")
    print(f"| | Direct | Through toolsift |\n|---|---|---|\n| Tools offered | {len(sampled)} | {len(offered)} |")
    without = figures(direct)
    for name, value in (figures(proxied) | hidden_figures(proxied, trace)).items():
        print(f"| {name} | {without.get(name, '')} | {value} |")


if __name__ == "__main__":
    main()
