package demo

import "slices"

// Parameters that many tools share.
var (
	query  = text("query", "What to search for")
	limit  = integer("limit", "The most results to return")
	since  = text("since", "The start of the period, in ISO 8601")
	until  = text("until", "The end of the period, in ISO 8601")
	title  = text("title", "A title of one line")
	body   = text("body", "The text, in Markdown")
	reason = text("reason", "Why, for the record")
	person = text("user", "The person's email address")
)

// exampleTools returns the catalog of an imagined company's assistant.
func exampleTools() []tool { return slices.Concat(engineeringTools(), officeTools()) }
