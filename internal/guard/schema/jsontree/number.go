package jsontree

import (
	"strconv"
	"strings"
)

// Numbers are compared exactly, which costs time and memory in proportion to
// their digits once written out.
const (
	maxNumberLength = 1000
	maxExponent     = 1000
)

// NumberInRange reports whether a number literal is small enough to compute with.
func NumberInRange(literal string) bool {
	_, exponent := cutExponent(literal)
	return len(literal) <= maxNumberLength && -maxExponent <= exponent && exponent <= maxExponent
}

// CanonicalNumber returns the one spelling that all literals of the same
// decimal value share. No digit is lost.
func CanonicalNumber(literal string) string {
	const maxPadding = 20 // More zeros than this are written as an exponent.

	mantissa, exponent := cutExponent(literal)
	unsigned := strings.TrimPrefix(mantissa, "-")
	sign := mantissa[:len(mantissa)-len(unsigned)]
	whole, fraction, _ := strings.Cut(unsigned, ".")
	padded := strings.TrimLeft(whole+fraction, "0")
	digits := strings.TrimRight(padded, "0")
	exponent += len(padded) - len(digits) - len(fraction)

	point := len(digits) + exponent
	switch {
	case digits == "":
		return "0"
	case exponent > maxPadding || point < -maxPadding:
		return sign + digits + "e" + strconv.Itoa(exponent)
	case exponent >= 0:
		return sign + digits + strings.Repeat("0", exponent)
	case point > 0:
		return sign + digits[:point] + "." + digits[point:]
	default:
		return sign + "0." + strings.Repeat("0", -point) + digits
	}
}

// IsInteger reports whether a number literal has no fraction, as 7.0 and 7e2 have none.
func IsInteger(literal string) bool {
	return !strings.ContainsAny(literal, ".eE") || !strings.ContainsAny(strings.TrimPrefix(CanonicalNumber(literal), "-"), ".-")
}

func cutExponent(literal string) (mantissa string, exponent int) {
	i := strings.IndexAny(literal, "eE")
	if i < 0 {
		return literal, 0
	}
	exponent, _ = strconv.Atoi(literal[i+1:]) // Atoi saturates on overflow.
	return literal[:i], exponent
}
