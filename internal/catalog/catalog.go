package catalog

import (
	"slices"
	"strings"
	"sync"

	"github.com/zeebo/xxh3"

	"toolsift/internal/catalog/agent"
	"toolsift/internal/guard"
	"toolsift/internal/policy"
	"toolsift/internal/profile"
	"toolsift/rewrite"
	"toolsift/routing"
	"toolsift/routing/learning"
)

// Catalog is a tool list as one tenant may use it. It is immutable.
type Catalog struct {
	// ID is the same for catalogs whose Tools have the same names in the same order.
	ID uint64
	// Tools are those that may be sent or dropped: not fixed, not forbidden,
	// and not the application's own.
	// Rankings and plans know a tool by its position here.
	Tools []routing.Tool
	// Ranker ranks Tools. It is nil if they pass whole: they are few, or the
	// client loads them on demand.
	Ranker *routing.Catalog
	// Bytes is the size of the definitions of Tools.
	Bytes int
	// Fixed counts the permitted tools outside Tools, which are always sent, and
	// FixedBytes is their size.
	Fixed, FixedBytes int
	// GroupBytes is the size of those of them that RoutingGroup routes.
	GroupBytes int
	// Own gives the reason for each permitted tool that is the application's
	// own, by its qualified name.
	Own map[string]agent.Reason
	// ClientSearch is the qualified name of the tool with which the client lets
	// the model load further tools. It is empty if there is none.
	ClientSearch string

	toolset    *rewrite.Toolset
	tenant     *policy.Tenant
	profiles   *profile.Set
	declared   []Tool           // as toolset has them
	byName     map[toolName]int // into declared
	pinned     []int
	workflows  []workflow
	guidance   map[int]string // by position in toolset
	names      func() *guard.Names
	keys       func() toolKeys
	roster     func() *Roster
	searchTool func() *SearchTool
	filterable func() *Catalog
	orderID    func() uint64
	views      *views
	// routingGroup is nil in the catalog that it returns.
	routingGroup func() *Catalog
}

// Tool is a declared tool, with what the operator says of it.
type Tool struct {
	*rewrite.Tool
	Position  int // in Catalog.Tools; -1 if it is not routed
	Forbidden bool
	Confirm   bool
	Rules     guard.Tool
}

type toolName struct{ namespace, name string }

// QualifiedName is how people and models are told of a tool in a namespace.
func QualifiedName(namespace, name string) string {
	if namespace == "" {
		return name
	}
	return namespace + "." + name
}

func (s *Store) build(toolset *rewrite.Toolset, tenant *policy.Tenant) *Catalog {
	guesses := agent.OwnTools(toolset.Tools)
	c := s.buildWith(toolset, tenant, guesses)
	c.routingGroup = sync.OnceValue(func() *Catalog { return s.buildWith(toolset, tenant, withoutGroup(guesses)) })
	return c
}

// buildWith takes, for each tool, the guess at why it is the application's own.
func (s *Store) buildWith(toolset *rewrite.Toolset, tenant *policy.Tenant, guesses []agent.Reason) *Catalog {
	c := &Catalog{
		Tools:    make([]routing.Tool, 0, len(toolset.Tools)),
		Own:      map[string]agent.Reason{},
		toolset:  toolset,
		tenant:   tenant,
		profiles: s.profiles,
		declared: make([]Tool, 0, len(toolset.Tools)),
		byName:   make(map[toolName]int, len(toolset.Tools)),
		guidance: map[int]string{},
	}
	for i, guess := range guesses {
		c.add(&toolset.Tools[i], guess, s.isPinned)
	}
	if s.options.Guidance {
		c.addGuidance()
	}
	workflows := c.profiles.Apply(c.Tools)
	c.addWorkflows(workflows)
	c.names = sync.OnceValue(c.newNames)
	c.keys = sync.OnceValue(c.newKeys)
	c.roster = sync.OnceValue(c.newRoster)
	c.orderID = sync.OnceValue(func() uint64 { return c.idOfOrder(nil) })
	c.views = &views{}
	c.searchTool = func() *SearchTool { return nil }
	c.filterable = sync.OnceValue(func() *Catalog {
		ranked := *c
		ranked.Ranker = s.router.Catalog(c.Tools, workflows)
		if s.options.Searchable {
			ranked.searchTool = sync.OnceValue(func() *SearchTool { return ranked.newSearchTool(s.options.IndexTokens) })
		}
		return &ranked
	})
	if len(c.Tools) > s.options.SmallCatalog && !c.LoadsOnDemand() {
		return c.filterable()
	}
	return c
}

// Filterable returns the same catalog with a Ranker and a SearchTool, for a
// request in which tools that would pass whole do not fit.
func (c *Catalog) Filterable() *Catalog { return c.filterable() }

func (c *Catalog) add(declared *rewrite.Tool, guess agent.Reason, isPinned func(namespace, name string) bool) {
	tool, p := c.describe(declared)
	isOwn := c.noteOwn(tool, guess, p)
	switch {
	case tool.Forbidden:
	case tool.Fixed, isOwn && !c.leadsToOthers(tool, p):
		c.Fixed++
		c.FixedBytes += len(tool.Definition)
		if isOfGroup(guess) && !tool.Fixed && p.Own == nil {
			c.GroupBytes += len(tool.Definition)
		}
	default:
		tool.Position = len(c.Tools)
		c.Tools = append(c.Tools, routing.Tool{
			Name: tool.Name, Namespace: tool.Namespace, Description: tool.Description, Schema: tool.Schema, Size: len(tool.Definition),
		})
		c.Bytes += len(tool.Definition)
		c.ID = xxh3.HashStringSeed(tool.Name, xxh3.HashStringSeed(tool.Namespace, c.ID))
		pinnedAs := func(name string) bool { return isPinned(tool.Namespace, name) }
		if isOwn || pinnedAs(tool.Name) || slices.ContainsFunc(p.Aliases, pinnedAs) {
			c.pinned = append(c.pinned, tool.Position)
		}
	}
	if _, taken := c.byName[toolName{tool.Namespace, tool.Name}]; !taken {
		c.byName[toolName{tool.Namespace, tool.Name}] = len(c.declared)
	}
	c.declared = append(c.declared, tool)
}

// addGuidance notes what the skills add to descriptions. It names no forbidden tool.
func (c *Catalog) addGuidance() {
	var permitted []routing.Tool
	var places []int
	for place, tool := range c.declared {
		if !tool.Forbidden {
			permitted, places = append(permitted, routing.Tool{Namespace: tool.Namespace, Name: tool.Name}), append(places, place)
		}
	}
	for i, text := range c.profiles.Guidance(permitted) {
		if text != "" && !c.declared[places[i]].Fixed {
			c.guidance[places[i]] = text
		}
	}
}

// With returns the same catalog, ranking with what has been learnt from one caller.
func (c *Catalog) With(record learning.Record) *Catalog {
	if c.Ranker == nil || len(record.Tools) == 0 {
		return c
	}
	taught := *c
	taught.Ranker = c.Ranker.With(record)
	return &taught
}

// Describe returns what holds for a tool that is declared outside the catalog.
func (c *Catalog) Describe(declared rewrite.Tool) Tool {
	tool, _ := c.describe(&declared)
	return tool
}

func (c *Catalog) describe(declared *rewrite.Tool) (Tool, profile.Profile) {
	p := c.profiles.For(declared.Namespace, declared.Name)
	return Tool{
		Tool:      declared,
		Position:  -1,
		Forbidden: c.tenant != nil && !c.tenant.Permits(declared.Namespace, declared.Name, p),
		Confirm:   p.Risk == profile.ConfirmRequired && (c.tenant == nil || !c.tenant.ConfirmsItself),
		Rules: guard.Tool{
			Name: declared.Name, Description: declared.Description, Schema: declared.Schema,
			Extra: p.Schema, Grounded: p.Grounded, Validation: p.Validation,
		},
	}, p
}

// Keep returns the choice of tools for a rewrite.Edit: the fixed ones, and
// those of Tools that sent names. It never has a forbidden tool, and has one
// that needs confirming only if the user can be asked.
func (c *Catalog) Keep(sent func(position int) bool, canAsk bool) []bool {
	keep := make([]bool, len(c.declared))
	for i := range c.declared {
		tool := &c.declared[i]
		keep[i] = !tool.Forbidden && (canAsk || !tool.Confirm) && (tool.Position < 0 || sent(tool.Position))
	}
	return keep
}

// Restricted reports whether a policy applies, so that some tool, declared or not,
// may be forbidden or need confirming.
func (c *Catalog) Restricted() bool { return c.tenant != nil && c.tenant.Restricts(c.profiles) }

// Toolset returns the tool list that the catalog was made from.
func (c *Catalog) Toolset() *rewrite.Toolset { return c.toolset }

// Guidance returns the text for a rewrite.Edit to add to descriptions.
func (c *Catalog) Guidance() map[int]string { return c.guidance }

// Name returns the qualified name of one of Tools.
func (c *Catalog) Name(position int) string {
	return QualifiedName(c.Tools[position].Namespace, c.Tools[position].Name)
}

// workflow is a composite skill whose steps are all in the catalog.
type workflow struct {
	steps       []int
	instruction string
}

func (c *Catalog) addWorkflows(workflows []routing.Workflow) {
	for _, w := range workflows {
		var steps []int
		for _, name := range w.Steps {
			steps = append(steps, c.Positions(name)...)
		}
		task := w.Name
		if w.Hints.Summary != "" {
			task += " (" + strings.TrimSuffix(w.Hints.Summary, ".") + ")"
		}
		c.workflows = append(c.workflows, workflow{steps, "For the task " + task + ", call these tools in this order: " + strings.Join(w.Steps, ", ") + "."})
	}
}

// Instruction tells the model the order of each workflow whose steps are all
// sent. It depends on nothing else, so it changes only when the tools do.
func (c *Catalog) Instruction(sent func(position int) bool) string {
	var lines []string
	for _, w := range c.workflows {
		whole := true
		for _, step := range w.steps {
			whole = whole && sent(step)
		}
		if whole {
			lines = append(lines, w.instruction)
		}
	}
	return strings.Join(lines, "\n")
}
