package model

import (
	"regexp"
	"strconv"
	"strings"
)

// Size says how well a model copes with many tools.
type Size int

// The sizes. Traffic can show that a model of the first two is small.
const (
	UnknownSize Size = iota
	NamedLarge
	StatedLarge
	Small
)

// mostSmallBillions is the most parameters of a small model. It is the largest
// class that a consumer's graphics card runs.
const mostSmallBillions = 32

var (
	// parameters matches "3b", "1.7B", "360m", a mixture such as "8x7b", and Gemma's
	// "e4b". It does not match the active parameters in "235b-a22b".
	parameters = regexp.MustCompile(`(?:^|[^a-z\d.])(?:(\d+)x|e)?(\d+(?:[._]\d)?)(b|m)(?:[^a-z\d]|$)`)
	smallTier  = regexp.MustCompile(`(?:^|[^a-z])(?:nano|micro|tiny|mini|lite|small|haiku|phi)(?:[^a-z]|$)|smollm|ministral|tinyllama|gemma`)
)

// sizeOfName reads a model's parameters from its name, or else its tier.
func sizeOfName(model string) Size {
	model = strings.ToLower(model)
	for _, match := range parameters.FindAllStringSubmatch(model, -1) {
		count, _ := strconv.ParseFloat(strings.Replace(match[2], "_", ".", 1), 64)
		experts, _ := strconv.Atoi(match[1])
		switch {
		case match[3] == "m" && count < 20: // This is a window, as in "-1m".
		case match[3] == "m" || count*float64(max(experts, 1)) <= mostSmallBillions:
			return Small
		default:
			return NamedLarge
		}
	}
	if smallTier.MatchString(model) {
		return Small
	}
	return UnknownSize
}

func statedSize(small bool) Size {
	if small {
		return Small
	}
	return StatedLarge
}
