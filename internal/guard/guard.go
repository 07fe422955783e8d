// Package guard owns the decision on each tool call: deliver it as it is, respell
// it, or name its faults for the model. A mend that may change what the call means
// is only a guess, which the model has to confirm. The package knows nothing of
// HTTP or wire formats.
package guard

import (
	"cmp"
	"context"
	"hash/maphash"
	"log/slog"

	"github.com/dgraph-io/ristretto/v2"

	"toolsift/internal/guard/schema"
	"toolsift/internal/guard/schema/jsontree"
)

const (
	defaultMaxDepth   = 512
	schemaCacheBytes  = 64 << 20
	verdictCacheBytes = 8 << 20
)

// Options configures a Guard. The zero value is ready to use.
type Options struct {
	// Strip removes invented parameters instead of faulting them.
	Strip bool
	// MaxDepth is the deepest nesting of arguments. Zero means 512.
	MaxDepth int
	// Logger, if set, is warned of schemas that cannot be validated.
	Logger *slog.Logger
}

// Tool is what a call is judged against.
type Tool struct {
	Name string
	// Description declares the parameters that it names, if Schema lists none.
	Description string
	// Schema is the client's JSON Schema. Empty or null means no parameters.
	Schema string
	// Extra is the operator's schema, enforced on top. It only adds
	// constraints: it neither closes an object nor declares a parameter.
	Extra string
	// Grounded lists the parameters, by name or dotted path, whose values must
	// come from the conversation.
	Grounded []string
	// Validation loosens Schema, for a tool whose schema is wrong.
	Validation Validation
}

// Verdict is the decision on one call.
type Verdict struct {
	// Arguments is what to deliver. It is the text given to Check unless
	// Mends says otherwise.
	Arguments string
	// Mends has each kind once. It is empty if there are faults.
	Mends []Mend
	// Faults is empty if the call can be delivered.
	Faults []Fault
	// Guess is set if the faults can be mended by a guess. The last fault tells the
	// model of it, and it may be delivered once the model has repeated the call.
	Guess *Guess
	// Unchecked is set if a schema could not be compiled and was not enforced.
	// The arguments still have to be a JSON object.
	Unchecked bool
}

// Guess is a valid reading of a call that may not be what the model meant.
type Guess struct {
	Arguments string
	Mends     []Mend
}

// Guard judges calls. It is safe for concurrent use, and keeps no reference to
// the strings that it is given.
type Guard struct {
	strip    bool
	maxDepth int
	queue    *queue
	schemas  *schemaCache
	seed     maphash.Seed
	verdicts *ristretto.Cache[uint64, []Fault]
}

// New returns a Guard, which must be closed.
func New(options Options) *Guard {
	return &Guard{
		strip:    options.Strip,
		maxDepth: cmp.Or(options.MaxDepth, defaultMaxDepth),
		queue:    newQueue(),
		schemas:  newSchemaCache(cmp.Or(options.Logger, slog.New(slog.DiscardHandler))),
		seed:     maphash.MakeSeed(),
		verdicts: newCache[uint64, []Fault](verdictCacheBytes),
	}
}

// Stripping returns a Guard with another Options.Strip. It shares g's caches, so closing either closes both.
func (g *Guard) Stripping(strip bool) *Guard {
	other := *g
	other.strip = strip
	return &other
}

// Close releases the caches. No other method may be running.
func (g *Guard) Close() {
	g.schemas.compiled.Close()
	g.verdicts.Close()
}

// Check judges a call that a model has just made. The conversation is read only
// if a grounded parameter or a mend needs it.
//
// Check waits its turn while other calls are being validated. It fails only if
// ctx is done.
func (g *Guard) Check(ctx context.Context, tool Tool, arguments string, conversation *Conversation) (Verdict, error) {
	rules, err := g.rulesFor(ctx, tool)
	if err != nil {
		return Verdict{}, err
	}
	leave, err := g.queue.enter(ctx, arguments)
	if err != nil {
		return Verdict{}, err
	}
	defer leave()

	verdict := Verdict{Arguments: arguments, Unchecked: rules.unchecked}
	c := call{text: arguments, maxDepth: g.maxDepth}
	if err := c.unwrap(); err != nil {
		verdict.Faults = []Fault{syntaxFault(err)}
		return verdict, nil
	}
	m := mender{call: &c, rules: rules, conversation: conversation, strip: g.strip}
	faults := faultList{rules: rules}
	holds := m.mend(ctx, &faults)
	mended := faults
	if holds {
		faults = faultList{rules: rules}
	}
	faults.addSwallowed(c.root)
	if len(tool.Grounded) > 0 {
		faults.addUngrounded(ungrounded(c.root, tool.Grounded, rules.defaults(ctx, c.root), conversation))
	}
	if err := ctx.Err(); err != nil {
		return Verdict{}, err
	}
	switch verdict.Faults = faults.finish(); {
	case verdict.Faults != nil:
	case c.guesses != nil:
		verdict.Faults = append(mended.finish(), guessFault(c.guesses, c.text))
		verdict.Guess = &Guess{Arguments: c.text, Mends: c.mends}
	default:
		verdict.Arguments, verdict.Mends = c.text, c.mends
	}
	return verdict, nil
}

// Valid returns the faults of a call exactly as it stands, with no mending and
// no grounding. It remembers its answers, since a conversation's calls come
// back with every request; callers must not modify them. It waits and fails as
// Check does.
func (g *Guard) Valid(ctx context.Context, tool Tool, arguments string) ([]Fault, error) {
	key := maphash.Comparable(g.seed, [...]string{tool.Schema, tool.Extra, tool.Description, string(tool.Validation), arguments})
	if faults, ok := g.verdicts.Get(key); ok {
		return faults, nil
	}
	rules, err := g.rulesFor(ctx, tool)
	if err != nil {
		return nil, err
	}
	leave, err := g.queue.enter(ctx, arguments)
	if err != nil {
		return nil, err
	}
	defer leave()

	list := faultList{rules: rules}
	if root, err := parseObject(arguments, g.maxDepth); err != nil {
		list.faults = []Fault{syntaxFault(err)}
	} else {
		list.addIssues(rules.check(ctx, root))
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	faults := list.finish()
	g.verdicts.Set(key, faults, sizeOf(faults))
	return faults, nil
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
	const maxDepth = 10_000 // This is the limit of encoding/json.
	root, err := jsontree.Parse(arguments, maxDepth)
	if err != nil {
		return "", err
	}
	return root.Canonical(), nil
}
