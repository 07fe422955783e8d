package policy

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// parseArguments decodes JSON on whose meaning all parsers agree: it has no
// repeated key and no broken Unicode. Numbers keep their digits.
func parseArguments(text string) (any, bool) {
	text = cmp.Or(text, "{}")
	if !json.Valid([]byte(text)) { // which also bounds the depth
		return nil, false
	}
	tokens := json.NewDecoder(strings.NewReader(text))
	tokens.UseNumber()
	return parseValue(tokens)
}

func parseValue(tokens *json.Decoder) (any, bool) {
	token, err := tokens.Token()
	if token != json.Delim('{') && token != json.Delim('[') {
		text, _ := token.(string)
		return token, err == nil && !strings.ContainsRune(text, utf8.RuneError)
	}
	items := []any{}
	for tokens.More() {
		item, ok := parseValue(tokens)
		if !ok {
			return nil, false
		}
		items = append(items, item)
	}
	if end, _ := tokens.Token(); end == json.Delim(']') {
		return items, true
	}
	object := map[string]any{}
	for member := range slices.Chunk(items, 2) {
		object[member[0].(string)] = member[1]
	}
	return object, 2*len(object) == len(items)
}

// encode returns compact JSON with sorted keys.
func encode(value any) string {
	var b strings.Builder
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // what was decoded from JSON encodes
	return strings.TrimSuffix(b.String(), "\n")
}

func sameArguments(a, b string) bool {
	x, okX := parseArguments(a)
	y, okY := parseArguments(b)
	return a == b || okX && okY && sameValue(x, y)
}

func sameValue(a, b any) bool {
	switch a := a.(type) {
	case map[string]any:
		b, ok := b.(map[string]any)
		return ok && maps.EqualFunc(a, b, sameValue)
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, sameValue)
	case json.Number:
		b, ok := b.(json.Number)
		return ok && canonicalNumber(string(a)) == canonicalNumber(string(b))
	}
	return a == b
}

// canonicalNumber spells 50, 50.0 and 5e1 alike. It does no arithmetic on the
// digits, so nothing is rounded and a huge exponent costs nothing.
func canonicalNumber(number string) string {
	mantissa, power, _ := strings.Cut(strings.ToLower(number), "e")
	exponent, err := strconv.ParseInt(cmp.Or(power, "0"), 10, 32)
	if err != nil {
		return number
	}
	mantissa, negative := strings.CutPrefix(mantissa, "-")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	digits := strings.TrimRight(whole+fraction, "0")
	exponent += int64(len(whole) - len(digits))
	if digits = strings.TrimLeft(digits, "0"); digits == "" {
		return "0"
	}
	if negative {
		digits = "-" + digits
	}
	return digits + "e" + strconv.FormatInt(exponent, 10)
}
