"""Download SmolLM3-3B and write it as a GGUF file."""

import argparse
import json
from pathlib import Path

import gguf
import numpy as np
from huggingface_hub import hf_hub_download
from safetensors import deserialize

MODEL = "HuggingFaceTB/SmolLM3-3B"

# An assistant's calls, in the form that the template's own instructions ask for.
CALLS = """
{%- for call in message.tool_calls or [] -%}
{{- '<tool_call>\\n{"name": "' + call.function.name + '", "arguments": ' -}}
{{- call.function.arguments | tojson + '}\\n</tool_call>' -}}
{%- endfor -%}
"""


def fetch(name: str) -> bytes:
    return Path(hf_hub_download(MODEL, name)).read_bytes()


def chat_template() -> str:
    """Return the model's template with thinking off, and with the calls of the history, which it leaves out.

    llama.cpp learns how to read a model's calls from how the template writes them.
    """
    template = fetch("chat_template.jinja").decode()
    text = """{{- content.lstrip("\\n") + "<|im_end|>\\n" -}}"""
    if text not in template:
        raise SystemExit(f"the chat template of {MODEL} has changed")
    template = template.replace(text, "{{- content -}}" + CALLS + '{{- "<|im_end|>\\n" -}}')
    return "{%- set enable_thinking = false -%}" + template


def add_tokenizer(writer: gguf.GGUFWriter) -> None:
    tokenizer = json.loads(fetch("tokenizer.json"))
    added = tokenizer["added_tokens"]
    vocabulary: dict[str, int] = tokenizer["model"]["vocab"] | {token["content"]: token["id"] for token in added}
    tokens = sorted(vocabulary, key=vocabulary.__getitem__)
    types = {t["content"]: gguf.TokenType.CONTROL if t["special"] else gguf.TokenType.USER_DEFINED for t in added}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("llama-bpe")
    writer.add_token_list(tokens)
    writer.add_token_types([types.get(token, gguf.TokenType.NORMAL) for token in tokens])
    writer.add_token_merges([" ".join(pair) for pair in tokenizer["model"]["merges"]])
    writer.add_bos_token_id(vocabulary["<|begin_of_text|>"])
    writer.add_eos_token_id(vocabulary["<|im_end|>"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(chat_template())


def add_weights(writer: gguf.GGUFWriter) -> None:
    config = json.loads(fetch("config.json"))
    head_size = config["hidden_size"] // config["num_attention_heads"]
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.SMOLLM3, config["num_hidden_layers"])
    shards = sorted(set(json.loads(fetch("model.safetensors.index.json"))["weight_map"].values()))
    tensors = (tensor for shard in shards for tensor in deserialize(fetch(shard)))  # type: ignore[no-untyped-call]
    for source, tensor in tensors:
        name, shape = f"{names[source.removesuffix('.weight')]}.weight", tensor["shape"]
        bfloat16 = np.frombuffer(tensor["data"], np.uint16).reshape(shape)
        if source.endswith(("q_proj.weight", "k_proj.weight")):
            # Rotary positions pair the two halves of a head in the source, and neighbours in llama.cpp.
            bfloat16 = bfloat16.reshape(-1, 2, head_size // 2, shape[1]).swapaxes(1, 2).reshape(shape)
        if len(shape) == 1:
            writer.add_tensor(name, (bfloat16.astype(np.uint32) << 16).view(np.float32))
        else:
            writer.add_tensor(name, bfloat16, raw_dtype=gguf.GGMLQuantizationType.BF16)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    args = parser.parse_args()
    writer = gguf.GGUFWriter(args.output, "smollm3")
    add_tokenizer(writer)
    add_weights(writer)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    main()
