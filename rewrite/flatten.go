package rewrite

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"toolsift/rewrite/internal/rawjson"
)

// Some protocols have schemes for tools that only their vendor's server is sure to know:
// namespaces, free text as input, and tools that are loaded inside the conversation.
// Flattening turns those into what every server takes, which is one list of functions, and text.

// Flattener is a Codec whose protocol has such schemes.
type Flattener interface {
	// Flatten returns a request that WriteRequest has written, without them.
	Flatten(written *Request) Outgoing
}

// StandInReader is a Flattener that has functions stand in for Opaque tools.
type StandInReader interface {
	// StandInSchema returns the schema of the function that stands in for a tool, or "" if none does.
	StandInSchema(tool Tool) string
	// ReadStandIn returns a valid call of that function as a call of the tool itself.
	ReadStandIn(tool Tool, call Call) Call
}

// HasSchemes reports whether flattening may change the request.
func (r *Request) HasSchemes() bool {
	if _, ok := r.Codec.(Flattener); !ok {
		return false
	}
	return r.Defers || len(r.changes) > 0 ||
		slices.ContainsFunc(r.Toolset.Tools, func(t Tool) bool { return t.Opaque || t.Namespace != "" }) ||
		slices.ContainsFunc(r.Messages, func(m Message) bool {
			return slices.ContainsFunc(m.Calls, func(c Call) bool { return c.FreeText || c.Builtin || c.Namespace != "" })
		})
}

// flatten applies Edit.Flatten to a request that has had every other edit. It reads that
// request anew, so it never brings back a tool that routing or policy has removed.
func (r *Request) flatten(out Outgoing, e Edit) Outgoing {
	flattener, ok := r.Codec.(Flattener)
	if !ok || !e.Flatten || e.Late == nil && !r.HasSchemes() {
		return out
	}
	written, err := r.reread(out)
	if err != nil {
		return out
	}
	flat := flattener.Flatten(written)
	flat.Header = out.Header
	return flat
}

// FlatTools returns the tools that the model has at the end of the request, each as it was
// last defined and none deferred. It is for codecs alone. The provider's own search is left
// out, and all that it could find is included.
func (r *Request) FlatTools() []Tool {
	latest := map[toolKey]Tool{}
	for _, tool := range r.Inline {
		// Others have no definition that a list could hold.
		if tool.Withdrawn || strings.HasPrefix(tool.Definition, "{") {
			latest[tool.key()] = tool
		}
	}
	named := map[string]bool{}
	for _, name := range slices.Concat(r.Named, r.Allowed) {
		named[name] = true
	}
	all := slices.Concat(r.Toolset.Tools, r.Inline)
	loadsAll := slices.ContainsFunc(all, func(t Tool) bool { return t.isHostedSearch() })

	var tools []Tool
	seen := map[toolKey]bool{}
	for i, tool := range all {
		last, changed := latest[tool.key()]
		switch listed := i < len(r.Toolset.Tools); {
		case changed && seen[tool.key()], !changed && !listed:
			continue
		case changed:
			tool, seen[tool.key()] = last, true
		case tool.deferred && !tool.builtin && !loadsAll && !named[tool.Name]:
			continue
		}
		if tool.deferred && !tool.builtin {
			tool.Definition = rawjson.Remove(tool.Definition, "defer_loading")
		}
		if !tool.Withdrawn && !tool.isHostedSearch() {
			tools = append(tools, tool)
		}
	}
	return tools
}

func (t *Tool) isHostedSearch() bool {
	return t.searches && gjson.Get(t.Definition, "execution").Str != "client"
}

// LoadedText stands in for a search's result, or another entry, that has loaded tools.
func LoadedText(names ...string) string {
	if len(names) == 0 {
		return "No matching tools are available."
	}
	return "You can now call: " + strings.Join(names, ", ") + "."
}

var (
	// These are the words of llama.cpp, Ollama and LM Studio, which do not say what they have met.
	// https://github.com/lmstudio-ai/lmstudio-bug-tracker/issues/1810
	unknownType = regexp.MustCompile(`(?i)cannot determine type of 'item'|unknown input item type|tools[.\[]\d+]?\.type\b` +
		`|content\.\d+\.type\b.{0,60}expected \W*text|only text tool_result`)
	// Other servers name it, beside a word for what they do not know.
	schemeName = regexp.MustCompile(`\b(?:namespace|tool_search\w*|custom_tool_call\w*|additional_tools|tool_(?:reference|addition|removal)|defer_loading)\b` +
		`|['"]custom\\?['"]|\btype: custom\b`)
	notKnown = regexp.MustCompile(`(?i)unknown|unrecogni[sz]ed|unsupported|not (?:supported|permitted)|invalid (?:value|literal|type|discriminator)` +
		`|input should be|does not match any|unexpected (?:item|content|type)`)
)

// RefusesSchemes reports whether e has the words of an upstream that does not know a scheme.
func (e *Error) RefusesSchemes() bool {
	words := e.Message + " " + e.Raw
	words = words[:min(len(words), 16<<10)]
	return e.FromUpstream() && (unknownType.MatchString(words) || schemeName.MatchString(words) && notKnown.MatchString(words))
}
