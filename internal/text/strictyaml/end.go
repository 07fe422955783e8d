package strictyaml

import (
	"strings"

	"go.yaml.in/yaml/v3"
)

// EndMarker is the line with which YAML closes a document.
const EndMarker = "..."

// Empty reports whether the document has no key.
func (d *Document) Empty() bool { return len(d.root.Content) == 0 }

// EndsMarked reports whether the text ends with EndMarker.
func (d *Document) EndsMarked() bool {
	return strings.HasSuffix(strings.TrimSpace(d.text), "\n"+EndMarker)
}

// EndsMidLine reports whether the last line of the text has no line end.
func (d *Document) EndsMidLine() bool {
	return !strings.HasSuffix(strings.TrimRight(d.text, " \t\r"), "\n")
}

// MayGrow reports whether more text at the end could set a dotted key, or add to
// its value. Below a list, the key is that of the last item.
func (d *Document) MayGrow(key string) bool {
	node, reached := d.last(key)
	if node == nil || !reached || node.Kind != yaml.ScalarNode {
		return node != nil
	}
	return d.EndsMidLine() || isNull(node) || node.Style != 0 || strings.HasSuffix(node.Value, ",")
}

// EndsInWord reports whether the text ends in the value of a dotted key, or in its
// last item, with nothing to show that the word is whole.
func (d *Document) EndsInWord(key string) bool {
	node, reached := d.last(key)
	if !reached {
		return false
	}
	if node.Kind == yaml.SequenceNode {
		node = node.Content[len(node.Content)-1]
	}
	return node.Kind == yaml.ScalarNode && isOpen(node) && d.EndsMidLine() && strings.HasSuffix(d.text, node.Value)
}

// last follows a dotted key through the nodes that are still open at the end of the
// text. It returns the key's value, or else the open node that lacks the key, or
// nil if the key's place is closed.
func (d *Document) last(key string) (node *yaml.Node, reached bool) {
	node = d.root
	for name := range strings.SplitSeq(key, ".") {
		if node.Kind == yaml.SequenceNode && isOpen(node) {
			node = node.Content[len(node.Content)-1]
		}
		if !isOpen(node) {
			return nil, false
		}
		switch i := indexOfKey(node, name); {
		case i < 0:
			return node, false
		case i+2 < len(node.Content):
			return nil, false
		default:
			node = node.Content[i+1]
		}
	}
	if !isOpen(node) {
		return nil, false
	}
	return node, true
}

// isOpen reports false for a node that a bracket or a quote closes.
func isOpen(node *yaml.Node) bool {
	return node.Style&(yaml.FlowStyle|yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) == 0
}

// indexOfKey returns the position of a key in a mapping's content, or -1.
func indexOfKey(mapping *yaml.Node, key string) int {
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		if fold(mapping.Content[i].Value) == key {
			return i
		}
	}
	return -1
}
