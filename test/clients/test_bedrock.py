"""What boto3 and Anthropic's Bedrock clients get from toolsift, streamed and not."""

import base64
import json
import os
import re
import struct
import time
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any

import anthropic
import boto3  # type: ignore[import-untyped]
import pytest
from botocore import UNSIGNED  # type: ignore[import-untyped]
from botocore.auth import SigV4Auth  # type: ignore[import-untyped]
from botocore.awsrequest import AWSRequest  # type: ignore[import-untyped]
from botocore.config import Config  # type: ignore[import-untyped]
from botocore.credentials import Credentials  # type: ignore[import-untyped]
from botocore.exceptions import ClientError  # type: ignore[import-untyped]

from clients import KEY, App, anthropic_messages
from protocols import OUTPUT_TOKENS, Messages, Protocol, Refusal, fragments, new_id, pair
from script import ANSWER, PREAMBLE, PROMPT, RESULT, SEARCH, TOOL, TOOLS, VALID, Call, Json, Request, Turn, next_turn
from sidecar import toolsift
from upstream import Upstream

REGION = "us-west-2"
MODEL = f"arn:aws:bedrock:{REGION}:123456789012:inference-profile/us.anthropic.claude-sonnet-4-5-20250929-v1:0"
OWN = Credentials("AKIDTOOLSIFT", "dummy-secret-of-toolsift", "token-of-toolsift")
CLIENTS_OWN = Credentials("AKIDCLIENT", "dummy-secret-of-client", "token-of-client")


def environment(credentials: Any, folder: Path) -> dict[str, str]:
    """Return the variables that leave an SDK these credentials, and no other place to look for any."""
    return {
        "AWS_ACCESS_KEY_ID": credentials.access_key,
        "AWS_SECRET_ACCESS_KEY": credentials.secret_key,
        "AWS_SESSION_TOKEN": credentials.token,
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": str(folder / "missing"),
        "AWS_SHARED_CREDENTIALS_FILE": str(folder / "missing"),
    }


class Signed(Protocol):
    """Takes the API key, or toolsift's signature as botocore computes it."""

    service = "bedrock"

    def authorise(self, request: BaseHTTPRequestHandler, body: bytes) -> None:
        headers = request.headers
        if CLIENTS_OWN.token in str(headers):
            raise Refusal("the client's session token has leaked")
        if headers["Authorization"] == f"Bearer {KEY}":
            return
        match = re.search(r"SignedHeaders=(\S+), Signature=(\w+)", headers["Authorization"])
        assert match
        signed = {name: headers[name] for name in match[1].split(";")}
        twin = AWSRequest("POST", f"http://{headers['Host']}{request.path}", signed, body)
        twin.context["timestamp"] = headers["X-Amz-Date"]
        auth = SigV4Auth(OWN, self.service, REGION)
        if auth.signature(auth.string_to_sign(twin, auth.canonical_request(twin)), twin) != match[2]:
            raise Refusal("the signature does not match")


class Framed(Signed):
    stream_type = "application/vnd.amazon.eventstream"

    def streams(self, path: str, body: Json) -> bool:
        return path.endswith("-stream")

    def frames(self, events: list[Json]) -> list[bytes]:
        return [frame(name, payload) for event in events for name, payload in event.items()]


def frame(name: str, payload: Json) -> bytes:
    pairs = {b":event-type": name.encode(), b":message-type": b"event"}
    headers = b"".join(bytes([len(k)]) + k + struct.pack(">BH", 7, len(v)) + v for k, v in pairs.items())
    data = json.dumps(payload).encode()
    prelude = struct.pack(">II", 16 + len(headers) + len(data), len(headers))
    message = prelude + struct.pack(">I", zlib.crc32(prelude)) + headers + data
    return message + struct.pack(">I", zlib.crc32(message))


class Mantle(Signed, Messages):
    service = "bedrock-mantle"


class Invoke(Framed, Messages):
    def read(self, body: Json) -> Request:
        if "model" in body or "stream" in body:
            raise Refusal("extra inputs are not permitted")
        return super().read(body)

    def write(self, body: Json, turn: Turn) -> tuple[Json, list[Json]]:
        whole, events = super().write(body | {"model": MODEL}, turn)
        return whole, [{"chunk": {"bytes": base64.b64encode(json.dumps(e).encode()).decode()}} for e in events]


class Converse(Framed):
    def read(self, body: Json) -> Request:
        messages = body["messages"]
        blocks = [block for message in messages for block in message["content"]]
        if [message["role"] for message in messages] != (["user", "assistant"] * len(messages))[: len(messages)]:
            raise Refusal("A conversation must alternate between user and assistant roles.")
        *tools, last = body["toolConfig"]["tools"]
        if "cachePoint" not in last:
            raise Refusal("the tools have lost their cachePoint")
        uses = [block["toolUse"] for block in blocks if "toolUse" in block]
        calls = [(use["toolUseId"], Call(use["name"], use["input"])) for use in uses]
        answers = [block["toolResult"] for block in blocks if "toolResult" in block]
        results = [(answer["toolUseId"], answer["content"][0]["text"]) for answer in answers]
        return Request([tool["toolSpec"]["name"] for tool in tools], pair(calls, results), body)

    def write(self, body: Json, turn: Turn) -> tuple[Json, list[Json]]:
        blocks: list[Json] = []
        events: list[Json] = [{"messageStart": {"role": "assistant"}}]

        def add(block: Json, start: Json | None, deltas: list[Json]) -> None:
            at = {"contentBlockIndex": len(blocks)}
            events.extend([{"contentBlockStart": at | {"start": start}}] if start else [])
            events.extend([*({"contentBlockDelta": at | {"delta": d}} for d in deltas), {"contentBlockStop": at}])
            blocks.append(block)

        if turn.text:
            add({"text": turn.text}, None, [{"text": text} for text in fragments(turn.text)])
        if turn.call:
            use = {"toolUseId": new_id("tooluse_"), "name": turn.call.name}
            deltas: list[Json] = [{"toolUse": {"input": text}} for text in fragments(turn.call.json)]
            add({"toolUse": use | {"input": turn.call.arguments}}, {"toolUse": use}, deltas)
        stop = {"stopReason": "tool_use" if turn.call else "end_turn"}
        usage = {"inputTokens": turn.input_tokens, "outputTokens": OUTPUT_TOKENS}
        metadata = {"usage": usage | {"totalTokens": sum(usage.values())}, "metrics": {"latencyMs": 1}}
        whole = {"output": {"message": {"role": "assistant", "content": blocks}}, **stop, **metadata}
        return whole, [*events, {"messageStop": stop}, {"metadata": metadata}]


def boto3_converse(app: App) -> None:
    # boto3 sends a key by itself only over HTTPS, so an application adds the header, as the manual says.
    key = os.environ.get("AWS_BEARER_TOKEN_BEDROCK")
    config = Config(signature_version=UNSIGNED) if key else None
    api = boto3.Session().client("bedrock-runtime", region_name=REGION, endpoint_url=app.url, config=config)
    if key:
        api.meta.events.register(
            "before-send", lambda request, **_: request.headers.update(Authorization=f"Bearer {key}")
        )
    specs = [
        {"name": t["name"], "description": t["description"], "inputSchema": {"json": t["parameters"]}} for t in TOOLS
    ]
    tools = [*({"toolSpec": spec} for spec in specs), {"cachePoint": {"type": "default"}}]
    messages: list[Json] = [{"role": "user", "content": [{"text": PROMPT}]}]
    while True:
        request = {"modelId": MODEL, "messages": messages, "toolConfig": {"tools": tools}}
        if app.stream:
            content = join(api.converse_stream(**request)["stream"])
        else:
            content = api.converse(**request)["output"]["message"]["content"]
        app.seen.append(content)
        app.text += "".join(block.get("text", "") for block in content)
        results = [
            {"toolResult": {"toolUseId": use["toolUseId"], "content": [{"text": app.run(use["name"], use["input"])}]}}
            for block in content
            if (use := block.get("toolUse"))
        ]
        if not results:
            return
        messages += [{"role": "assistant", "content": content}, {"role": "user", "content": results}]


def join(events: Iterator[Json]) -> list[Json]:
    """Return a stream's blocks. boto3 must yield no event but those that it documents."""
    blocks: list[Json] = []
    use, text = None, ""
    for event in events:
        match event:
            case {"contentBlockStart": {"start": {"toolUse": started}}}:
                use = started
            case {"contentBlockDelta": {"delta": {"text": piece} | {"toolUse": {"input": piece}}}}:
                text += piece
            case {"contentBlockStop": {"contentBlockIndex": index}}:
                assert index == len(blocks)
                blocks.append({"toolUse": use | {"input": json.loads(text)}} if use else {"text": text})
                use, text = None, ""
            case _:
                assert event.keys() & {"messageStart", "messageStop", "metadata"}
    return blocks


def anthropic_invoke(app: App) -> None:
    anthropic_messages(app, anthropic.AnthropicBedrock(base_url=app.url, aws_region=REGION).messages, MODEL)


def anthropic_mantle(app: App) -> None:
    anthropic_messages(
        app, anthropic.AnthropicBedrockMantle(base_url=f"{app.url}/anthropic", aws_region=REGION).messages
    )


Client = Callable[[App], None]

pytestmark = [
    pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"]),
    pytest.mark.parametrize("client", [boto3_converse, anthropic_invoke, anthropic_mantle]),
]


@pytest.fixture(autouse=True)
def speak_bedrock(upstream: Upstream, monkeypatch: pytest.MonkeyPatch, tmp_path: Path) -> None:
    upstream.protocols = {"/model/[^/]+/converse.*": Converse(), "/model/[^/]+/invoke.*": Invoke()}
    upstream.protocols["/anthropic/v1/messages"] = Mantle()
    for name in [name for name in os.environ if name.startswith(("AWS_", "ANTHROPIC_"))]:
        monkeypatch.delenv(name)
    for name, value in environment(CLIENTS_OWN, tmp_path).items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def url(upstream: Upstream) -> Iterator[str]:
    with toolsift(TOOLSIFT_UPSTREAM=upstream.url) as address:
        yield address


@pytest.fixture
def signing_url(upstream: Upstream, tmp_path: Path) -> Iterator[str]:
    settings = {"TOOLSIFT_UPSTREAM": upstream.url, "TOOLSIFT_AWS_SIGNING": "127.0.0.1"}
    with toolsift(**settings, **environment(OWN, tmp_path), TOOLSIFT_REPLIES_HEARTBEAT="5ms") as address:
        yield address


def expect_answer(app: App, upstream: Upstream) -> None:
    assert app.ran == [Call(TOOL, VALID)]
    assert app.text == PREAMBLE + ANSWER
    assert SEARCH.name not in repr(app.seen)
    assert len(upstream.requests) == 4 and upstream.requests[-1].steps[-1] == (Call(TOOL, VALID), RESULT)
    assert max(len(request.tools) for request in upstream.requests) < len(TOOLS) / 4


def test_every_round_is_signed(client: Client, stream: bool, upstream: Upstream, signing_url: str) -> None:
    def slowly(request: Request) -> Turn:
        """Leave time for heartbeats, which the client must skip."""
        time.sleep(0.03)
        return next_turn(request)

    upstream.model = slowly
    app = App(signing_url, stream)
    client(app)
    expect_answer(app, upstream)


def test_a_key_needs_no_setting(
    client: Client, stream: bool, upstream: Upstream, url: str, monkeypatch: pytest.MonkeyPatch
) -> None:
    for name in ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_BEARER_TOKEN_BEDROCK", KEY)
    app = App(url, stream)
    client(app)
    expect_answer(app, upstream)


def test_a_signature_without_the_setting_is_an_error(
    client: Client, stream: bool, upstream: Upstream, url: str
) -> None:
    with pytest.raises((ClientError, anthropic.BadRequestError), match=r"aws_signing: \[127.0.0.1]") as raised:
        client(App(url, stream))
    assert raised.typename in {"ValidationException", "BadRequestError"}
    assert upstream.requests == []


def test_exhausted_repair_is_an_error(client: Client, stream: bool, upstream: Upstream, signing_url: str) -> None:
    upstream.model = partial(next_turn, stubborn=True)
    with pytest.raises((ClientError, anthropic.APIError), match="the model made an invalid tool call") as raised:
        client(App(signing_url, stream))
    if client is boto3_converse:
        assert "modelStreamErrorException" in str(raised.value) if stream else raised.typename == "ModelErrorException"
    # A search, a call and two repairs. A retry by the SDK would start again from no steps.
    assert [len(request.steps) for request in upstream.requests] == [0, 1, 2, 3]
