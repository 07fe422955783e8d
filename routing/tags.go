package routing

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"toolsift/routing/internal/bm25"
	"toolsift/routing/terms"
)

// These are the fields of entry.tags.
const (
	routeTag    = iota // This field holds each prefix of the route key, whole.
	subjectTag         // This one holds declared domains and capabilities, and the segments of the route key.
	traitTag           // This one holds declared input types and risks.
	inferredTag        // This one holds the tags that the operator did not declare.
)

var tagWeights = [bm25.Fields]float32{routeTag: 8, subjectTag: 2, traitTag: 0.7, inferredTag: 0.1}

// tag is one value in one dimension, such as the domain "github".
type tag struct {
	dimension, value string
	field            int
}

func (t tag) terms() []terms.Term {
	if t.field == routeTag {
		return []terms.Term{terms.Exact(t.value)}
	}
	return terms.Of(t.value)
}

// capabilities lists the verbs in a tool's name that show what it does.
var capabilities = []struct {
	name, risk string
	verbs      []string
}{
	{"read", "read_only", strings.Fields("get read fetch retrieve show view list describe display")},
	{"search", "read_only", strings.Fields("search find query lookup")},
	{"calculate", "read_only", strings.Fields("calculate compute estimate convert")},
	{"create", "write", strings.Fields("create add insert generate make book")},
	{"update", "write", strings.Fields("update edit modify set change move rename write")},
	{"delete", "write", strings.Fields("delete remove cancel clear drop")},
	{"send", "write", strings.Fields("send post publish notify")},
	{"run", "write", strings.Fields("run execute start stop deploy")},
}

// inputs are the types of input that can be told from a tool's parameters.
var inputs = strings.Fields("url file image audio video email location date code")

// tagsOf returns the declared tags, and inferred ones in each dimension that has none.
func tagsOf(tool *Tool, group, parameters string) []tag {
	var tags []tag
	add := func(dimension string, field int, declared []string, inferred ...string) {
		if len(declared) == 0 {
			declared, field = inferred, inferredTag
		}
		for _, value := range declared {
			if value != "" {
				tags = append(tags, tag{dimension, strings.Clone(value), field})
			}
		}
	}
	declared, route := tool.Hints.Tags, routeKey(tool.Hints.Route)
	capability, risk := capabilityOf(tool.Name)
	add("domain", subjectTag, declared.Domain, cmp.Or(tool.Namespace, group))
	add("capability", subjectTag, declared.Capability, capability)
	add("input", traitTag, declared.Input, inputsOf(parameters)...)
	add("risk", traitTag, declared.Risk, risk)
	add("route", subjectTag, []string{route})
	add("route", routeTag, routePrefixes(route))
	return tags
}

func capabilityOf(name string) (capability, risk string) {
	for _, word := range terms.Words(name) {
		word = strings.ToLower(word)
		for _, c := range capabilities {
			if slices.Contains(c.verbs, word) {
				return c.name, c.risk
			}
		}
	}
	return "", ""
}

func hasVerb(name string) bool {
	capability, _ := capabilityOf(name)
	return capability != ""
}

// inputsOf reads the prose of a schema, where a colon ends the name of each parameter.
func inputsOf(parameters string) []string {
	parameters = strings.ToLower(parameters)
	return slices.DeleteFunc(slices.Clone(inputs), func(input string) bool { return !strings.Contains(parameters, input+":") })
}

func tagDocument(tags []tag) bm25.Document {
	var fields [bm25.Fields][]terms.Term
	for _, t := range tags {
		fields[t.field] = append(fields[t.field], t.terms()...)
	}
	return bm25.NewDocument(fields[:]...)
}

func routeKey(route string) string { return strings.ToLower(strings.TrimSpace(route)) }

// routePrefixes returns "a.b" and "a.b.c" for "a.b.c". The first segment alone is an ordinary word.
func routePrefixes(route string) []string {
	var prefixes []string
	for end := len(route); strings.Contains(route[:end], "."); end = strings.LastIndexByte(route[:end], '.') {
		prefixes = append(prefixes, route[:end])
	}
	return prefixes
}

var dotted = regexp.MustCompile(`[\w-]{1,40}(?:\.[\w-]{1,40}){1,7}`)

// routeTerms returns a term for every prefix of what looks like a route key in text.
func routeTerms(text string) []terms.Term {
	var list []terms.Term
	for _, key := range dotted.FindAllString(text, 16) {
		for _, prefix := range routePrefixes(routeKey(key)) {
			list = append(list, terms.Exact(prefix))
		}
	}
	return list
}
