package guard

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"
)

// namespaces are what models put before a tool's name when their prompt format
// shows through. Any other prefix may name a different tool.
var namespaces = []string{"functions", "function", "tools", "tool", "default_api", "default"}

var (
	// trailingMarkup matches the tokens of a chat template that a server has left
	// on a name, such as gpt-oss's <|channel|>commentary:
	// https://github.com/openai/harmony/blob/main/docs/format.md. It matches
	// nothing that could hold an argument.
	trailingMarkup = regexp.MustCompile(`(?:\s*(?:<\|\w+\|>(?:\s*(?:commentary|analysis|final|json|code))*|</\w+>|\(\)))+$`)
	serverPrefix   = regexp.MustCompile(`.(?:__|[.:/])$`)
	namePart       = regexp.MustCompile(`[\pL\pN_]+(?:[-.:/]+[\pL\pN_]+)*`)
)

const ambiguous = -1

// Names finds the declared name that a model meant. It is safe for concurrent use.
type Names struct {
	names  []string
	exact  map[string]int
	folded map[string]int // It holds ambiguous where several names fold alike.
}

// NewNames indexes names, which it keeps. Of equal names, the first counts.
func NewNames(names []string) *Names {
	n := &Names{names: names, exact: make(map[string]int, len(names)), folded: make(map[string]int, len(names))}
	for i, name := range names {
		if _, repeated := n.exact[name]; repeated {
			continue
		}
		n.exact[name] = i
		key := fold(name)
		if _, taken := n.folded[key]; taken {
			i = ambiguous
		}
		n.folded[key] = i
	}
	return n
}

// Resolve returns the index of the name that was called. That is the exact one,
// or else the only one that the call can mean:
//
//   - a name that differs in case or separators;
//   - a name with a prefix such as `functions.`, or with markup after it;
//   - the only name that is the one called after a server's prefix, as
//     mcp__store__put is for put.
func (n *Names) Resolve(called string) (index int, ok bool) {
	if i, ok := n.exact[called]; ok {
		return i, true
	}
	called = withoutMarkup(called)
	bare := withoutNamespace(called)
	for _, name := range []string{called, bare} {
		if i, ok := n.exact[name]; ok {
			return i, true
		}
		if i, ok := n.folded[fold(name)]; ok {
			return max(i, 0), i != ambiguous
		}
	}
	return n.withPrefix(bare)
}

// withPrefix finds the only name that ends in the one called. A single
// underscore does not mark a prefix, since undo_delete is not delete, but a name
// with one still makes the call ambiguous.
func (n *Names) withPrefix(called string) (index int, ok bool) {
	matches := 0
	for name, i := range n.exact {
		prefix, found := strings.CutSuffix(name, called)
		if called == "" || !found || strings.TrimRight(prefix, "_-.:/") == prefix {
			continue
		}
		matches++
		index, ok = i, serverPrefix.MatchString(prefix)
	}
	if matches != 1 || !ok {
		return 0, false
	}
	return index, true
}

// modifiers begin the names of tools that do something else than the rest of the name says.
var modifiers = strings.Fields(`abort admin auto batch bulk confirm draft dry fake force hard mock plan preview propose
	redo reject retry revert rollback simulate soft test try undo unsafe`)

// Modifies reports whether a prefix may change what the rest of a tool's name
// says, as undo does, and not only say whose tool it is.
func Modifies(prefix string) bool {
	words := strings.FieldsFunc(strings.ToLower(prefix), func(r rune) bool { return !unicode.IsLetter(r) })
	return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(modifiers, word) })
}

// GuessAtName returns the fault that tells the model which tool its call would be
// read as. It reports false if the called name only respells the declared one, or
// leaves out a server's prefix.
func GuessAtName(called, declared string) (Fault, bool) {
	for _, name := range []string{withoutMarkup(called), BareName(called)} {
		if prefix, ok := strings.CutSuffix(declared, name); ok && !Modifies(prefix) || meansSame(name, declared) {
			return Fault{}, false
		}
	}
	return guessFault([]string{"as one of the tool " + clip(declared)}, ""), true
}

// BareName returns a called name without the markup and the prefix that a
// model's prompt format leaves on it.
func BareName(called string) string { return withoutNamespace(withoutMarkup(called)) }

// NamesWithin returns the parts of a called name that an application could take
// for a name, once it has cut off whatever markup the model put around them. It
// reports false if there are too many to look at.
func NamesWithin(called string) (names []string, ok bool) {
	const maxNames = 16
	names = namePart.FindAllString(called, maxNames+1)
	return names, len(names) <= maxNames
}

// MayMean reports whether a lenient application could take the called name for the
// declared one: they differ only in spelling, or the call lacks the first words.
func MayMean(called, declared string) bool {
	called, declared = fold(BareName(clip(called))), clip(declared)
	for {
		if fold(declared) == called {
			return true
		}
		end := strings.IndexAny(declared, "_-.:/")
		if end < 0 {
			return false
		}
		declared = declared[end+1:]
	}
}

// respell returns the only name that differs from key just in case or separators.
func (n *Names) respell(key string) (string, bool) {
	if i, ok := n.folded[fold(key)]; ok && i != ambiguous {
		return n.names[i], true
	}
	return "", false
}

// Nearest returns up to three names that resemble the one called, closest first.
func (n *Names) Nearest(called string) []string {
	const maxNearest, minContained = 3, 3
	type candidate struct{ index, distance int }

	target := fold(BareName(clip(called)))
	var near []candidate
	for name, i := range n.exact {
		name = fold(clip(name))
		distance := levenshtein.ComputeDistance(name, target)
		contained := min(len(name), len(target)) >= minContained &&
			(strings.Contains(name, target) || strings.Contains(target, name))
		if contained || 2*distance <= max(len(name), len(target)) {
			near = append(near, candidate{i, distance})
		}
	}
	slices.SortFunc(near, func(a, b candidate) int { return cmp.Or(a.distance-b.distance, a.index-b.index) })
	var names []string
	for _, c := range near[:min(len(near), maxNearest)] {
		names = append(names, n.names[c.index])
	}
	return names
}

func withoutMarkup(name string) string {
	return trailingMarkup.ReplaceAllString(strings.TrimSpace(name), "")
}

func withoutNamespace(name string) string {
	if i := strings.IndexAny(name, ".:/"); i > 0 && slices.Contains(namespaces, strings.ToLower(name[:i])) {
		return name[i+1:]
	}
	return name
}

var separators = strings.NewReplacer("_", "", "-", "", ".", "", " ", "")

// fold drops case and the separators between words. A leading one stays,
// since `_id` and `id` are different names.
func fold(name string) string {
	rest := strings.TrimLeft(name, "_-.")
	return name[:len(name)-len(rest)] + strings.ToLower(separators.Replace(rest))
}
