"""The server's side of Gemini's generateContent, with the rules of Gemini 3 for thought signatures."""

import json

from protocols import OUTPUT_TOKENS, Protocol, Refusal, fragments, new_id, pair
from script import Call, Json, Request, Turn

ROUTE = r"/v1(beta1?)?/(publishers/google/)?models/[^/]+:(generateContent|streamGenerateContent)"
SIGNATURE = "c2lnbmVk"


def member(value: Json, camel: str) -> Json:
    """Return a member in either of its spellings, or an empty object."""
    snake = "".join(f"_{letter.lower()}" if letter.isupper() else letter for letter in camel)
    return value.get(camel) or value.get(snake) or {}


class Gemini(Protocol):
    def streams(self, path: str, body: Json) -> bool:
        return path.endswith(":streamGenerateContent")

    def frames(self, events: list[Json]) -> list[bytes]:
        return [f"data: {json.dumps(event)}\r\n\r\n".encode() for event in events]

    def read(self, body: Json) -> Request:
        parts = [part for content in body["contents"] for part in content["parts"]]
        if any(member(part, "functionCall") and not member(part, "thoughtSignature") for part in parts):
            raise Refusal("Function call is missing a thought_signature in functionCall parts.")
        made = [call for part in parts if (call := member(part, "functionCall"))]
        answers = [answer for part in parts if (answer := member(part, "functionResponse"))]
        calls = [(call["name"], Call(call["name"], call.get("args", {}))) for call in made]
        results = [(answer["name"], next(iter(answer["response"].values()))) for answer in answers]
        functions: list[Json] = [f for tool in body.get("tools", []) for f in tool.get("functionDeclarations", [])]
        return Request([function["name"] for function in functions], pair(calls, results), body)

    def write(self, body: Json, turn: Turn) -> tuple[Json, list[Json]]:
        head = {"responseId": new_id(""), "modelVersion": "scripted"}
        usage = {"promptTokenCount": turn.input_tokens, "candidatesTokenCount": OUTPUT_TOKENS}
        usage["totalTokenCount"] = turn.input_tokens + OUTPUT_TOKENS
        if turn.cached_tokens:
            usage["cachedContentTokenCount"] = turn.cached_tokens

        def response(parts: list[Json], **finish: str) -> Json:
            candidate = {"content": {"role": "model", "parts": parts}, "index": 0, **finish}
            return {"candidates": [candidate], "usageMetadata": usage, **head}

        calls: list[Json] = []
        if turn.call:
            call = {"name": turn.call.name, "args": turn.call.arguments}
            calls.append({"functionCall": call, "thoughtSignature": SIGNATURE})
        texts: list[Json] = [{"text": turn.text}] if turn.text else []
        pieces: list[Json] = [{"text": text} for text in fragments(turn.text)]
        chunks = [response([part]) for part in pieces + calls]
        return response(texts + calls, finishReason="STOP"), [*chunks, response([{"text": ""}], finishReason="STOP")]
