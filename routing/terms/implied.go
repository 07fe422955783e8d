package terms

import (
	"regexp"
	"strings"
)

// People write "notes/todo.md" or "ann@example.com" without saying that it is a
// file or an address, and tools are described in just those words.
var (
	fileName   = regexp.MustCompile(`(?i)[\w-]\.(txt|md|csv|tsv|json|ya?ml|toml|xml|html?|log|pdf|docx?|xlsx?|pptx?|py|js|ts|go|rs|java|sh|zip|png|jpe?g)\W*$`)
	fileTerms  = Of("file path")
	linkTerms  = Of("url")
	emailTerms = Of("email")
)

// Implied returns the terms for the kinds of value that text holds, with repeats.
func Implied(text string) []Term {
	var found []Term
	for word := range strings.FieldsSeq(text) {
		dot := strings.IndexByte(strings.TrimRight(word, "."), '.')
		switch {
		case dot < 0:
		case strings.Contains(word, "://"):
			found = append(found, linkTerms...)
		case strings.IndexByte(word, '@') > 0:
			found = append(found, emailTerms...)
		case fileName.MatchString(word):
			found = append(found, fileTerms...)
		}
	}
	return found
}
