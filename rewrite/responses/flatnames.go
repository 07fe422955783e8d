package responses

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/zeebo/xxh3"

	"toolsift/rewrite"
)

const (
	// defaultNamespace is that of Codex's own tools, which its instructions call by their bare names.
	defaultNamespace = "functions"
	// maxName is the length of a name that every server takes.
	maxName = 64
)

var oddCharacters = regexp.MustCompile(`[^\w-]+`)

// flatNames gives each member of a namespace a name that no other tool has. A joined
// name is looked up and never split, since either part may hold the separator.
type flatNames struct {
	names map[[2]string]string // by namespace and name
	tools map[string]rewrite.Tool
}

// newFlatNames names the tools. Where two would get the same name, the earlier one does.
func newFlatNames(tools []rewrite.Tool) flatNames {
	n := flatNames{make(map[[2]string]string, len(tools)), make(map[string]rewrite.Tool, len(tools))}
	for _, tool := range tools {
		if tool.Namespace == "" {
			n.tools[tool.Name] = tool
		}
	}
	for _, tool := range tools {
		if tool.Namespace != "" {
			n.tools[n.of(tool.Namespace, tool.Name)] = tool
		}
	}
	return n
}

// of returns the name of a tool, which a history may call although it is no longer declared.
func (n flatNames) of(namespace, name string) string {
	// OpenAI calls a tool that was loaded inside the conversation in a namespace of its own name.
	if namespace == "" || namespace == name && n.isPlain(name) {
		return name
	}
	key := [2]string{namespace, name}
	if flat, ok := n.names[key]; ok {
		return flat
	}
	joined := name
	if namespace != defaultNamespace {
		joined = strings.TrimRight(namespace, "_") + "__" + name
	}
	joined = oddCharacters.ReplaceAllString(joined, "_")
	flat := joined
	for attempt := uint64(0); n.has(flat) || len(flat) > maxName; attempt++ {
		hash := fmt.Sprintf("_%06x", xxh3.HashStringSeed(namespace+"\x00"+name, attempt)>>40)
		flat = joined[max(len(joined)+len(hash)-maxName, 0):] + hash // The end says what the tool does.
	}
	n.names[key], n.tools[flat] = flat, rewrite.Tool{Namespace: namespace, Name: name}
	return flat
}

func (n flatNames) has(flat string) bool {
	_, taken := n.tools[flat]
	return taken
}

// isPlain reports whether a tool outside any namespace has the name.
func (n flatNames) isPlain(name string) bool { return n.has(name) && n.tools[name].Namespace == "" }

// restore returns a call under the client's name for its tool. If a function stands in for
// that tool, the call stays one of a function unless it is plainly valid, so that the guard checks it.
func (n flatNames) restore(call rewrite.Call) rewrite.Call {
	if call.Builtin || call.Unknown || call.FreeText {
		return call
	}
	call.Flattened = true
	tool, known := n.tools[call.Name]
	if !known || call.Namespace != "" && call.Namespace != defaultNamespace {
		return call
	}
	call.Namespace, call.Name = tool.Namespace, tool.Name
	if isCustom(tool) && isOnlyInput(call.Arguments) {
		return asCustomCall(call)
	}
	return call
}
