package guard

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"toolsift/internal/guard/schema"
	"toolsift/internal/guard/schema/jsontree"
)

// Kind is the sort of a fault. The set is closed, so it suits a metric's label.
type Kind string

// The kinds of fault.
const (
	Syntax     Kind = "syntax"              // The text is not one JSON object.
	Missing         = Kind(schema.Missing)  // A required parameter is absent.
	Invented        = Kind(schema.Invented) // A parameter is not declared.
	Type            = Kind(schema.Type)     // A value has the wrong type.
	Enum            = Kind(schema.Enum)     // A value is not one of the choices.
	Range           = Kind(schema.Range)    // A number, a length or a count is out of bounds.
	Pattern         = Kind(schema.Pattern)  // A string does not match its pattern.
	Rule            = Kind(schema.Rule)     // A value breaks not, a union, contains or propertyNames.
	Limit           = Kind(schema.Limit)    // The call is too deep, too large or too costly to check.
	Ungrounded Kind = "ungrounded"          // A value is not from the conversation.
	Markup     Kind = "markup"              // A value ends in the markup of a parameter that is absent.
	Unclear    Kind = "unclear"             // The call can be mended only by a guess.
)

// Fault is one reason why a call cannot be delivered.
type Fault struct {
	Kind Kind
	// Parameter is written as in `stops[0].city`. It is empty for the whole call.
	// A key that the schema does not declare is the model's text, and stands as *.
	Parameter string
	// Message tells the model what is wrong and what is allowed. It may quote
	// the arguments, so it does not belong in a log.
	Message string
}

// A verdict explains faults in full until their messages fill maxExplained
// bytes, only names the ones after that, and stops at maxFaults.
const (
	maxExplained = 8 << 10
	maxFaults    = 100
)

// faultList gathers a call's faults, each once.
type faultList struct {
	rules  rules
	faults []Fault
	seen   map[Fault]bool
	bytes  int
	full   bool
}

// add records a fault of v, or of the key that is Missing from v. predicate ends
// a sentence that the parameter begins.
func (l *faultList) add(kind Kind, v *jsontree.Value, missing string, predicate func() string) {
	if len(l.faults) == maxFaults {
		l.full = true
		return
	}
	if kind == Missing {
		v = &jsontree.Value{Parent: v, Key: missing}
	}
	f := Fault{Kind: kind, Parameter: clip(v.Path())}
	// One fault of these kinds is enough for a parameter. It can break several
	// lists of choices, bounds, patterns or rules, which differ in message.
	key := f
	once := kind == Missing || kind == Invented || kind == Type
	if once && l.seen[key] {
		return
	}
	subject := "The arguments"
	if v.Parent != nil {
		subject = jsontree.Encode(f.Parameter)
	}
	if l.bytes < maxExplained {
		f.Message = subject + " " + predicate() + "."
	} else {
		f.Message = subject + " is also at fault (" + string(kind) + ")."
	}
	if !once {
		key = f
		if l.seen[key] {
			return
		}
	}
	if l.seen == nil {
		l.seen = map[Fault]bool{}
	}
	l.seen[key] = true
	f.Parameter = clip(v.MaskedPath(l.rules.names))
	l.faults = append(l.faults, f)
	l.bytes += len(f.Message)
}

func (l *faultList) addIssues(issues []schema.Issue) {
	for _, issue := range issues {
		l.add(Kind(issue.Kind), issue.Value, issue.Key, issue.Predicate)
	}
}

func (l *faultList) addUngrounded(values []*jsontree.Value) {
	for _, v := range values {
		l.add(Ungrounded, v, "", func() string {
			return "is " + clip(jsontree.Encode(v.Plain())) + ", which nothing in the conversation gives; " +
				"use a value as it was given, leave the parameter out if it is optional, or ask the user"
		})
	}
}

func (l *faultList) finish() []Fault {
	if l.full {
		message := fmt.Sprintf("There are more faults than these %d.", maxFaults)
		return append(l.faults, Fault{Kind: Limit, Message: message})
	}
	return l.faults
}

// maxChanges is how many of a guess's changes the model is told.
const maxChanges = 20

// guessFault tells the model how its call would be read. Each of the changes
// continues the sentence "it would be read".
func guessFault(changes []string, reading string) Fault {
	const maxShown = 1000
	how := strings.Join(changes[:min(len(changes), maxChanges)], " and ")
	if len(changes) > maxChanges {
		how += fmt.Sprintf(" and with %d more such changes", len(changes)-maxChanges)
	}
	if reading != "" && len(reading) <= maxShown {
		how += ", that is as " + reading
	}
	return Fault{Kind: Unclear, Message: "As it stands, the call would be read " + how + ". Repeat it unchanged only if that is what you mean."}
}

func syntaxFault(err error) Fault {
	if errors.Is(err, jsontree.ErrLimit) {
		return Fault{Kind: Limit, Message: "The arguments are " + err.Error() + "."}
	}
	return Fault{Kind: Syntax, Message: "The arguments must be exactly one JSON object: " + err.Error() + "."}
}

// clip returns a copy of text that is short enough for a message.
func clip(text string) string {
	end := 200
	if len(text) <= end {
		return strings.Clone(text)
	}
	for end > 0 && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end] + "…"
}

// sizeOf estimates the bytes that a cached list of faults holds.
func sizeOf(faults []Fault) int64 {
	const overhead = 64
	size := overhead
	for _, f := range faults {
		size += overhead + len(f.Parameter) + len(f.Message)
	}
	return int64(size)
}
