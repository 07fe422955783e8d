"""Writes the reference values of the Granite model without PyTorch.

    pip install huggingface_hub numpy tokenizers==0.22.1
    python reference_numpy.py

Tokens come from the tokenizers library, and vectors from the encoder below in
float64. That encoder must first reproduce the vectors that reference.py got
from sentence-transformers for the other models.
"""

import base64
import json
import math
import pathlib
from importlib.metadata import version
from typing import Any

import numpy as np
from huggingface_hub import snapshot_download
from numpy.typing import NDArray
from tokenizers import Tokenizer  # type: ignore[import-not-found,import-untyped,unused-ignore]

Array = NDArray[np.float64]

HERE = pathlib.Path(__file__).parent
KNOWN = ["all-MiniLM-L6-v2", "paraphrase-multilingual-MiniLM-L12-v2"]
GRANITE = "granite-embedding-107m-multilingual"


def read_json(path: pathlib.Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8"))


class Model:
    """A BERT or XLM-RoBERTa encoder with its tokenizer and pooling."""

    def __init__(self, name: str) -> None:
        files = ["*.json", "model.safetensors"]
        folder = pathlib.Path(snapshot_download(name, allow_patterns=files))
        self.config = read_json(folder / "config.json")
        self.pooling = read_json(folder / "1_Pooling/config.json")
        self.limit = read_json(folder / "sentence_bert_config.json")["max_seq_length"]
        self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self.tokenizer.enable_truncation(self.limit)
        data = (folder / "model.safetensors").read_bytes()
        start = 8 + int.from_bytes(data[:8], "little")
        self.header = json.loads(data[8:start])
        self.data = memoryview(data)[start:]

    def tensor(self, name: str, rows: Any = ...) -> Array:
        entry = self.header[name]
        begin, end = entry["data_offsets"]
        if entry["dtype"] == "BF16":
            upper = np.frombuffer(self.data[begin:end], "<u2").reshape(entry["shape"])
            return np.asarray((upper[rows].astype("<u4") << 16).view("<f4"), np.float64)
        values = np.frombuffer(self.data[begin:end], "<f4").reshape(entry["shape"])
        return np.asarray(values[rows], np.float64)

    def linear(self, name: str, x: Array) -> Array:
        return x @ self.tensor(name + ".weight").T + self.tensor(name + ".bias")

    def norm(self, name: str, x: Array) -> Array:
        spread = np.sqrt(x.var(-1, keepdims=True) + self.config["layer_norm_eps"])
        scaled: Array = (x - x.mean(-1, keepdims=True)) / spread
        return scaled * self.tensor(name + ".weight") + self.tensor(name + ".bias")

    def layer(self, name: str, x: Array) -> Array:
        shape = (len(x), self.config["num_attention_heads"], -1)
        query, key, value = (
            self.linear(f"{name}.attention.self.{part}", x).reshape(shape).swapaxes(0, 1)
            for part in ["query", "key", "value"]
        )
        scores = query @ key.swapaxes(1, 2) / math.sqrt(query.shape[-1])
        shares = np.exp(scores - scores.max(-1, keepdims=True))
        shares /= shares.sum(-1, keepdims=True)
        attended = (shares @ value).swapaxes(0, 1).reshape(x.shape)
        x = x + self.linear(name + ".attention.output.dense", attended)
        x = self.norm(name + ".attention.output.LayerNorm", x)
        wide = self.linear(name + ".intermediate.dense", x)
        wide *= (1 + np.vectorize(math.erf)(wide / math.sqrt(2))) / 2
        return self.norm(name + ".output.LayerNorm", x + self.linear(name + ".output.dense", wide))

    def embed(self, text: str) -> Array:
        ids = self.tokenizer.encode(text.strip()).ids
        positions = np.arange(len(ids))
        if self.config["model_type"] == "xlm-roberta":
            positions += self.config["pad_token_id"] + 1
        x = self.tensor("embeddings.word_embeddings.weight", ids)
        x += self.tensor("embeddings.position_embeddings.weight", positions)
        x += self.tensor("embeddings.token_type_embeddings.weight", 0)
        x = self.norm("embeddings.LayerNorm", x)
        for i in range(self.config["num_hidden_layers"]):
            x = self.layer(f"encoder.layer.{i}", x)
        vector: Array = x[0] if self.pooling["pooling_mode_cls_token"] else x.mean(0)
        return vector / math.hypot(*vector)


def check(name: str) -> None:
    model = Model("sentence-transformers/" + name)
    model.tokenizer.no_padding()
    for case in read_json(HERE / f"{name}.json")["cases"]:
        if "vector" in case:
            want = np.frombuffer(base64.b64decode(case["vector"]), "<f4")
            if np.linalg.norm(model.embed(case["text"]) - want) > 1e-5:
                raise SystemExit(f"{name} differs from sentence-transformers on {case['text']!r}")


def write() -> None:
    model = Model("ibm-granite/" + GRANITE)
    lines = []
    for case in read_json(HERE / f"{KNOWN[0]}.json")["cases"]:
        case["tokens"] = model.tokenizer.encode(case["text"]).ids
        if "vector" in case:
            vector = model.embed(case["text"]).astype("<f4")
            case["vector"] = base64.b64encode(vector.tobytes()).decode()
        lines.append(json.dumps(case, separators=(",", ":")))
    source = ", ".join(f"{p} {version(p)}" for p in ["tokenizers", "numpy"])
    head = f'{{"source":"{source}","limit":{model.limit},"cases":[\n'
    (HERE / f"{GRANITE}.json").write_text(head + ",\n".join(lines) + "\n]}\n")


if __name__ == "__main__":
    for known in KNOWN:
        check(known)
    write()
