"""Writes the reference tokens and vectors that reference_test.go compares with.

    pip install sentence-transformers && python reference.py

The texts are model-written.
"""

# The texts hold look-alike characters on purpose.
# ruff: noqa: RUF001

import base64
import json
import pathlib
from importlib.metadata import version

from sentence_transformers import SentenceTransformer  # type: ignore[import-not-found,unused-ignore]

MODELS = ["all-MiniLM-L6-v2", "paraphrase-multilingual-MiniLM-L12-v2"]

# These get a vector as well as tokens.
EMBEDDED = [
    "hi",
    "Send an email to Dana about Thursday's meeting.",
    'github__create_issue: Opens an issue. {"repo": "owner/name", "labels": ["p1"]}',
    "Réserve une table au café près de l'Hôtel de Ville, s'il te plaît 🙂",
    "Please translate 你好 for me, and read it aloud",
    "帮我查一下明天北京的天气",
    "List every open pull request, then summarise its review comments. " * 30,
]

TOKENIZED = [
    "",
    " \t\r\n ",
    "  stray   spaces\tand\r\nline ends  ",
    "\ufeffbyte order mark, zero\u200bwidth, soft\u00adhyphen, \u202eoverride",
    "nul\x00 bell\x07 vertical\x0btab next\x85line bad\ufffd private\ue000",
    "no\u00a0break thin\u2009space ideographic\u3000space line\u2028separator",
    "cafe\u0301 café A\u030a \u212b a\u0323\u0307 \u0301alone Z\u0351\u036b\u0343a\u0321",
    "İstanbul ıI STRASSE Straße ẞ ΟΔΥΣΣΕΥΣ ǅ",
    "ＦＵＬＬ　ｗｉｄｔｈ １２３ ﬁﬂ ① ½ ㍿ ™ x² ｶﾞｷﾞ 𝐛𝐨𝐥𝐝",
    "👩‍👩‍👧‍👦 🇯🇵 👍🏽 ❤️ 1️⃣ 🫨🫨",
    "“quotes” — dashes… ¿qué? «a» $5+€3=£8 a^b|c~d `e` §1",
    "東京の天気を教えてください。カタカナ、𠮷野家 \uf900",
    "내일 서울 날씨 어때? \u1112\u1161\u11ab",
    "Какая завтра погода в Йошкар-Оле?",
    "مَا هُوَ الطقس؟ מה השעה",
    "कल दिल्ली का मौसम क्षेत्र พรุ่งนี้อากาศเป็นอย่างไร น้ำ",
    "ᚠᚢᚦ 𓀀𓀁 ok𓀀ok",
    "▁marker in▁side ▁▁twice end▁ ▁",
    "##prefix un##known",
    "https://example.com/a_b?c=1&d=%20#e getHTTPResponse2 snake_case 3.14e-10",
    "a" * 100 + " " + "b" * 101,
    "查询天气" * 100,
]

for name in MODELS:
    model = SentenceTransformer("sentence-transformers/" + name, device="cpu")
    cases = []
    for text in EMBEDDED + TOKENIZED:
        tokens = model.tokenizer(text, truncation=True, max_length=model.max_seq_length)
        case = {"text": text, "tokens": tokens["input_ids"]}
        if text in EMBEDDED:
            vector = model.encode(text, normalize_embeddings=True)
            case["vector"] = base64.b64encode(vector.astype("<f4").tobytes()).decode()
        cases.append(json.dumps(case, separators=(",", ":")))
    source = ", ".join(f"{p} {version(p)}" for p in ["sentence-transformers", "transformers", "tokenizers", "torch"])
    head = f'{{"source":"{source}","limit":{model.max_seq_length},"cases":[\n'
    pathlib.Path(__file__).with_name(name + ".json").write_text(head + ",\n".join(cases) + "\n]}\n")
