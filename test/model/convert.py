"""Download a SmolLM2-Instruct model and write it as a GGUF file whose chat template shows tools."""

import argparse
import json
import re
from pathlib import Path

import gguf
import numpy as np
from huggingface_hub import hf_hub_download
from safetensors import deserialize

# The only size whose card documents function calling.
CARD = "HuggingFaceTB/SmolLM2-1.7B-Instruct"


def fetch(model: str, name: str) -> bytes:
    return Path(hf_hub_download(model, name)).read_bytes()


def chat_template() -> str:
    """The bundled template ignores tools; the model card has the prompt that the model learnt them with."""
    card = re.search(r'system_prompt = Template\("""(.*?)"""\)', fetch(CARD, "README.md").decode(), re.DOTALL)
    if card is None:
        raise SystemExit(f"the model card of {CARD} no longer has its function-calling prompt")
    template = Path(__file__).with_name("template.jinja").read_text("utf-8")
    return template.replace("@INSTRUCTIONS@", card[1].replace("{{ tools }}", "{{ tools | tojson }}"))


def add_tokenizer(writer: gguf.GGUFWriter, model: str) -> None:
    tokenizer = json.loads(fetch(model, "tokenizer.json"))
    vocabulary: dict[str, int] = tokenizer["model"]["vocab"]
    tokens = sorted(vocabulary, key=vocabulary.__getitem__)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if t in special else gguf.TokenType.NORMAL for t in tokens])
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_bos_token_id(vocabulary["<|im_start|>"])
    writer.add_eos_token_id(vocabulary["<|im_end|>"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(chat_template())


def add_weights(writer: gguf.GGUFWriter, model: str) -> None:
    config = json.loads(fetch(model, "config.json"))
    head_size = config["hidden_size"] // config["num_attention_heads"]
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for source, tensor in deserialize(fetch(model, "model.safetensors")):  # type: ignore[no-untyped-call]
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
    parser.add_argument("model", help="a name on huggingface.co")
    parser.add_argument("output", type=Path)
    args = parser.parse_args()
    writer = gguf.GGUFWriter(args.output, "llama")
    add_tokenizer(writer, args.model)
    add_weights(writer, args.model)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    main()
