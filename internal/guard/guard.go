// Package guard owns the decision on each tool call: deliver it as it is, mend
// it where it has only one possible meaning, or name its faults for the model.
// It knows nothing of HTTP or wire formats.
package guard

import (
	"cmp"
	"hash/maphash"
	"log/slog"

	"github.com/dgraph-io/ristretto/v2"

	"toolsift/internal/schema"
	"toolsift/internal/schema/jsontree"
)

const (
	defaultMaxDepth   = 512
	schemaCacheBytes  = 64 << 20
	verdictCacheBytes = 8 << 20
)

// Options configures a Guard. The zero value is ready to use.
type Options struct {
	Strip    bool         // remove invented parameters instead of faulting them
	MaxDepth int          // deepest nesting of arguments; zero means 512
	Logger   *slog.Logger // warned of schemas that cannot be validated; nil means nobody is
}

// Tool is what a call is judged against.
type Tool struct {
	Name string
	// Schema is the client's JSON Schema. Empty or null means no parameters.
	Schema string
	// Extra is the operator's schema, enforced on top. It only adds
	// constraints: it neither closes an object nor declares a parameter.
	Extra string
	// Grounded lists the parameters, by name or dotted path, whose values must
	// come from the conversation.
	Grounded []string
}

// Verdict is the decision on one call.
type Verdict struct {
	// Arguments is what to deliver. It is the text given to Check unless
	// Mends says otherwise.
	Arguments string
	Mends     []Mend  // each kind once; empty if there are faults
	Faults    []Fault // empty if the call can be delivered
	// Unchecked is set if a schema could not be compiled and was not enforced.
	// The arguments still have to be a JSON object.
	Unchecked bool
}

// Guard judges calls. It is safe for concurrent use, and keeps no reference to
// the strings that it is given.
type Guard struct {
	strip    bool
	maxDepth int
	schemas  *schemaCache
	seed     maphash.Seed
	verdicts *ristretto.Cache[uint64, []Fault]
}

// New returns a Guard, which must be closed.
func New(options Options) *Guard {
	return &Guard{
		strip:    options.Strip,
		maxDepth: cmp.Or(options.MaxDepth, defaultMaxDepth),
		schemas:  newSchemaCache(cmp.Or(options.Logger, slog.New(slog.DiscardHandler))),
		seed:     maphash.MakeSeed(),
		verdicts: newCache[uint64, []Fault](verdictCacheBytes),
	}
}

// Close releases the caches. No other method may be running.
func (g *Guard) Close() {
	g.schemas.compiled.Close()
	g.verdicts.Close()
}

// Check judges a call that a model has just made. said returns the texts of
// the conversation, and is called at most once, only if a grounded parameter
// needs it; nil stands for an empty conversation.
func (g *Guard) Check(tool Tool, arguments string, said func() []string) Verdict {
	rules := g.rulesFor(tool)
	verdict := Verdict{Arguments: arguments, Unchecked: rules.unchecked}

	c := call{text: arguments, maxDepth: g.maxDepth}
	if err := c.unwrap(); err != nil {
		verdict.Faults = []Fault{syntaxFault(err)}
		return verdict
	}
	var faults faultList
	faults.addIssues(c.mend(rules, g.strip))
	if len(tool.Grounded) > 0 {
		faults.addUngrounded(ungrounded(c.root, tool.Grounded, rules, said))
	}
	if verdict.Faults = faults.finish(); verdict.Faults == nil {
		verdict.Arguments, verdict.Mends = c.text, c.mends
	}
	return verdict
}

// Valid returns the faults of a call exactly as it stands, with no mending and
// no grounding. It remembers its answers, since a conversation's calls come
// back with every request; callers must not modify them.
func (g *Guard) Valid(tool Tool, arguments string) []Fault {
	key := maphash.Comparable(g.seed, [...]string{tool.Schema, tool.Extra, arguments})
	if faults, ok := g.verdicts.Get(key); ok {
		return faults
	}
	var list faultList
	if root, err := parseObject(arguments, g.maxDepth); err != nil {
		list.faults = []Fault{syntaxFault(err)}
	} else {
		list.addIssues(g.rulesFor(tool).check(root))
	}
	faults := list.finish()
	g.verdicts.Set(key, faults, sizeOf(faults))
	return faults
}

// Lint says why a schema, or a part of it, cannot be enforced.
func Lint(source string) error {
	s, err := schema.Compile(source)
	if err != nil {
		return err
	}
	return s.Skipped()
}

// Canonical returns arguments as compact JSON with sorted keys and exact
// numbers, so that two calls mean the same if their canonical texts are equal.
func Canonical(arguments string) (string, error) {
	const maxDepth = 10_000 // as in encoding/json
	root, err := jsontree.Parse(arguments, maxDepth)
	if err != nil {
		return "", err
	}
	return root.Canonical(), nil
}

// rules are a tool's compiled schemas, for one call. A nil one is not enforced.
type rules struct {
	client, extra *schema.Schema
	unchecked     bool
	budget        *schema.Budget
}

func (g *Guard) rulesFor(tool Tool) rules {
	r := rules{client: g.schemas.get(tool.Name, tool.Schema), budget: new(schema.Budget)}
	if tool.Extra != "" {
		r.extra = g.schemas.get(tool.Name, tool.Extra)
	}
	r.unchecked = r.client == nil || tool.Extra != "" && r.extra == nil
	return r
}

func (r rules) check(root *jsontree.Value) []schema.Issue {
	var issues []schema.Issue
	if r.client != nil {
		issues = r.client.Check(root, true, r.budget)
	}
	if r.extra != nil {
		for _, issue := range r.extra.Check(root, false, r.budget) {
			issue.Optional = false // a null that the client's schema allows may mean something
			issues = append(issues, issue)
		}
	}
	return issues
}
