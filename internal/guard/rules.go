package guard

import (
	"context"
	"fmt"
	"strings"

	"toolsift/internal/guard/schema"
	"toolsift/internal/guard/schema/jsontree"
)

// Validation says how much of a tool's own schema is enforced. The zero value
// enforces all of it. The operator's schema and grounding always hold.
type Validation string

// The ways to loosen validation.
const (
	ValidateOpen Validation = "open" // Undeclared parameters pass.
	ValidateOff  Validation = "off"  // Any JSON object passes.
)

// UnmarshalText reads the value of a rule's `validate`.
func (v *Validation) UnmarshalText(text []byte) error {
	*v = Validation(strings.ToLower(string(text)))
	if *v == "false" {
		*v = ValidateOff // Tools that read YAML 1.1, such as Helm, rewrite off so.
	}
	if *v != ValidateOpen && *v != ValidateOff {
		return fmt.Errorf("%q is not one of %s, %s", text, ValidateOpen, ValidateOff)
	}
	return nil
}

// LooseningFor returns the least Validation under which calls with these kinds
// of fault would have passed the tool's schema. It is empty if the faults do
// not come from the schema.
func LooseningFor(kinds ...Kind) Validation {
	var least Validation
	for _, kind := range kinds {
		switch kind {
		case Invented:
			least = ValidateOpen
		case Missing, Type, Enum, Range, Pattern, Rule, Markup:
			return ValidateOff
		}
	}
	return least
}

// rules are a tool's compiled schemas. A nil one is not enforced.
type rules struct {
	toolName      string
	client, extra *schema.Schema
	options       schema.Options // These apply to client.
	unchecked     bool           // A schema could not be compiled.
}

func (g *Guard) rulesFor(ctx context.Context, tool Tool) (r rules, err error) {
	r = rules{toolName: tool.Name, options: schema.Options{Keys: schema.Closed, Description: tool.Description}}
	if tool.Validation == ValidateOpen {
		r.options.Keys = schema.Open
	}
	if tool.Validation != ValidateOff {
		if r.client, err = g.schemas.get(ctx, tool.Name, tool.Schema); err != nil {
			return r, err
		}
		r.unchecked = r.client == nil
	}
	if tool.Extra != "" {
		r.extra, err = g.schemas.get(ctx, tool.Name, tool.Extra)
		r.unchecked = r.unchecked || r.extra == nil
	}
	return r, err
}

func (r rules) check(ctx context.Context, root *jsontree.Value) []schema.Issue {
	var issues []schema.Issue
	if r.client != nil {
		issues = r.client.Check(ctx, root, r.options)
	}
	if r.extra != nil {
		for _, issue := range r.extra.Check(ctx, root, schema.Options{}) {
			// To the tool, a null that its own schema allows may differ from an absent key.
			issue.Optional, issue.Nullable = false, false
			issues = append(issues, issue)
		}
	}
	return issues
}

// names reports whether either schema names a key, at any depth.
func (r rules) names(key string) bool {
	return r.client != nil && r.client.Names(key) || r.extra != nil && r.extra.Names(key)
}

// defaults returns the values within root that equal a default of either schema.
func (r rules) defaults(ctx context.Context, root *jsontree.Value) map[*jsontree.Value]bool {
	found := map[*jsontree.Value]bool{}
	for _, s := range []*schema.Schema{r.client, r.extra} {
		if s != nil {
			for _, v := range s.Defaults(ctx, root) {
				found[v] = true
			}
		}
	}
	return found
}
