package gemini

import (
	"cmp"
	"slices"

	"github.com/tidwall/gjson"

	"toolsift/rewrite"
	"toolsift/rewrite/internal/rawjson"
)

// Of a turn's calls only the first has the signature of the model's thoughts, and Gemini 3
// refuses a history in which that call lacks one. So when that call is dropped, the signature
// moves on. https://ai.google.dev/gemini-api/docs/thought-signatures

// standInSignature is accepted for a call that has none of its own. It is the
// text skip_thought_signature_validator, in base64 like any signature.
const standInSignature = `"c2tpcF90aG91Z2h0X3NpZ25hdHVyZV92YWxpZGF0b3I="`

// signatureOf returns the signature that the first of a turn's calls needs, or "" if it needs none.
func signatureOf(t *rewrite.Turn) string {
	own := ""
	if len(t.Asked) > 0 {
		own = thoughtSignature.of(gjson.Parse(t.Asked[0].Wire)).Raw
	}
	if len(t.Calls) > 0 && t.Calls[0].FromText {
		return cmp.Or(own, standInSignature)
	}
	return own
}

// sign gives a signature to the first call among parts, unless that has one. Without calls
// the last part gets it, as it does from the model.
func sign(parts []string, signature string) []string {
	at := slices.IndexFunc(parts, func(raw string) bool { return functionCall.of(gjson.Parse(raw)).IsObject() })
	if at < 0 && signature != standInSignature {
		at = len(parts) - 1
	}
	if at >= 0 && signature != "" {
		if name, own := thoughtSignature.in(gjson.Parse(parts[at])); own.Str == "" {
			parts[at] = rawjson.Set(parts[at], name, signature)
		}
	}
	return parts
}

// withoutReasoning returns parts without their thoughts and signatures.
func withoutReasoning(parts []string) (kept []string) {
	for _, raw := range parts {
		if p := readPart(gjson.Parse(raw)); !p.isText() || p.says() {
			kept = append(kept, thoughtSignature.removeFrom(raw))
		}
	}
	return kept
}

func (p part) reasons() bool { return p.thought || p.signature != "" }

// dropReasoning returns a content of a history without its reasoning, or "" if nothing else is left.
func dropReasoning(content gjson.Result) string {
	if !slices.ContainsFunc(readParts(content), part.reasons) {
		return content.Raw
	}
	var parts []string
	for _, value := range content.Get("parts").Array() {
		parts = append(parts, value.Raw)
	}
	if parts = withoutReasoning(parts); parts == nil {
		return ""
	}
	return rawjson.Set(content.Raw, "parts", rawjson.Array(sign(parts, standInSignature)))
}
