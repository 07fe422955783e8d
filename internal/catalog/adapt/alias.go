package adapt

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/zeebo/xxh3"

	"toolsift/rewrite"
)

// maxName is the length of a name or a key that every backend takes.
const maxName = 64

func isWordByte(b byte) bool {
	return b == '_' || '0' <= b && b <= '9' || 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z'
}

func isOddRune(r rune) bool { return r != '-' && (r > 'z' || !isWordByte(byte(r))) }

// nameFaults returns the changes that would give a tool's name an alias.
func nameFaults(name string) (faults Changes) {
	if strings.ContainsFunc(name, isOddRune) {
		faults |= NameCharacters
	}
	if len(name) > maxName {
		faults |= NameLength
	}
	if name != "" && (!isWordByte(name[0]) || name[0] <= '9') {
		faults |= NameStart
	}
	return faults
}

func isOddKey(key string) bool {
	return key == "" || len(key) > maxName || strings.ContainsFunc(key, func(r rune) bool { return r != '.' && isOddRune(r) })
}

// alias returns a name that every backend takes. It ends in a hash of the whole
// original, so it does not depend on which other names there are. attempt picks another hash.
func alias(name string, attempt uint64) string {
	const head, tail = 20, 34 // A long name has its server at the start, and what it does at the end.
	stem := strings.Join(strings.FieldsFunc(name, isOddRune), "_")
	if nameFaults(stem).Has(NameStart) {
		stem = "_" + stem
	}
	if len(stem) > head+tail {
		stem = stem[:head] + "_" + stem[len(stem)-tail:]
	}
	return fmt.Sprintf("%s_%06x", stem, xxh3.HashStringSeed(name, attempt)>>40)
}

// AliasOfUndeclared returns the name under which a history shows the call of a tool that is no longer declared.
func (d Dialect) AliasOfUndeclared(name string) string {
	if (d.Changes &^ d.Barred).Has(nameFaults(name)) {
		return alias(name, 0)
	}
	return name
}

// RenamesCalls reports whether a history has a call whose name the dialect does not take.
func (d Dialect) RenamesCalls(history []rewrite.Message) bool {
	changes := d.Changes &^ d.Barred & names
	return changes != 0 && slices.ContainsFunc(history, func(m rewrite.Message) bool {
		return slices.ContainsFunc(m.Calls, func(call rewrite.Call) bool { return changes.Has(nameFaults(call.Name)) })
	})
}

// Table maps names to their aliases and back. A nil Table has none.
type Table struct{ aliases, originals dictionary }

// dictionary replaces whole words.
type dictionary struct {
	words   map[string]string
	lengths []int // They are those of the words, the longest first.
}

// Names returns the aliases of a list's tools.
func Names(forms []Form) *Table {
	all := make([]string, len(forms))
	odd := map[string]bool{}
	for i, f := range forms {
		if all[i] = f.Name; f.Made.Has(names) {
			odd[f.Name] = true
		}
	}
	return newTable(all, func(name string) bool { return odd[name] })
}

// newTable gives each odd name an alias that is none of the names, and no other's alias.
func newTable(all []string, isOdd func(string) bool) *Table {
	if !slices.ContainsFunc(all, isOdd) {
		return nil
	}
	taken := make(map[string]bool, len(all))
	for _, name := range all {
		taken[name] = true
	}
	aliases, originals := map[string]string{}, map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(taken)) {
		for attempt := uint64(0); isOdd(name) && aliases[name] == ""; attempt++ {
			if a := alias(name, attempt); !taken[a] {
				taken[a], aliases[name], originals[a] = true, a, name
			}
		}
	}
	return &Table{newDictionary(aliases), newDictionary(originals)}
}

func newDictionary(words map[string]string) dictionary {
	lengths := map[int]bool{}
	for word := range words {
		lengths[len(word)] = true
	}
	delete(lengths, 0)
	return dictionary{words, slices.SortedFunc(maps.Keys(lengths), func(a, b int) int { return b - a })}
}

// Alias returns the alias of a name, or the name if it has none.
func (t *Table) Alias(name string) string {
	if t == nil {
		return name
	}
	return t.aliases.word(name)
}

// Original is the reverse of Alias.
func (t *Table) Original(alias string) string {
	if t == nil {
		return alias
	}
	return t.originals.word(alias)
}

// ToAliases returns a text for the model, with an alias wherever a name stands as a word.
func (t *Table) ToAliases(text string) string {
	if t == nil {
		return text
	}
	return t.aliases.replace(text, func(word string) string { return word })
}

// ToOriginals returns JSON, whole or damaged, with each alias in its strings replaced by its name.
func (t *Table) ToOriginals(json string) string {
	if t == nil {
		return json
	}
	return t.originals.replace(json, func(word string) string {
		quoted := quote(word)
		return quoted[1 : len(quoted)-1]
	})
}

// AliasKeys returns a call's arguments with the aliases for their keys.
func (t *Table) AliasKeys(arguments string) string {
	if t == nil || !gjson.Valid(arguments) {
		return arguments
	}
	return renameMembers(arguments, t.Alias)
}

// OriginalKeys is the reverse of AliasKeys. It also reaches the keys of arguments that have yet to be mended.
func (t *Table) OriginalKeys(arguments string) string {
	if t != nil && gjson.Valid(arguments) && gjson.Parse(arguments).IsObject() {
		return renameMembers(arguments, t.Original)
	}
	return t.ToOriginals(arguments)
}

func renameMembers(object string, rename func(string) string) string {
	n, _ := parse(object)
	for i, m := range n.members {
		if key := rename(m.key); key != m.key {
			n.members[i].key, n.source, object = key, "", ""
		}
	}
	if object != "" || len(n.members) == 0 {
		return object
	}
	return n.String()
}

func (d dictionary) word(word string) string {
	if other, ok := d.words[word]; ok {
		return other
	}
	return word
}

func (d dictionary) replace(text string, spell func(string) string) string {
	isBoundary := func(i int) bool { return i == 0 || i == len(text) || !isWordByte(text[i-1]) || !isWordByte(text[i]) }
	var b strings.Builder
	done := 0
	for i := range len(text) {
		if i < done || !isBoundary(i) {
			continue
		}
		for _, length := range d.lengths {
			if end := i + length; end <= len(text) && isBoundary(end) && d.word(text[i:end]) != text[i:end] {
				b.WriteString(text[done:i] + spell(d.words[text[i:end]]))
				done = end
				break
			}
		}
	}
	return b.String() + text[done:]
}
