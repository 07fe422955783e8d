package schema

import (
	"errors"
	"maps"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"toolsift/internal/guard/schema/pattern"
)

// node is one subschema, with every draft's keywords in one form.
type node struct {
	never      bool // It is the schema `false`.
	nullable   bool
	shared     bool // It can be reached in more than one way.
	incomplete bool // It lacks a part that could not be read, which may declare any key.

	// These assert something of the value itself. The zero value asserts nothing.
	types        []string
	choices      *choices // It holds the enum or the const.
	defaultValue *choices
	bounds       *jsonschema.Schema // It has no subschemas, and the library decides it.
	pattern      *pattern.Pattern

	// These subschemas apply to the same value.
	all                  []*node // It holds the references and allOf.
	anyOf, oneOf         *union
	not, when, then, els *node
	dependents           []dependent

	// These apply to objects.
	properties            map[string]*node // It is nil without the keyword.
	required              []string
	named                 map[string]bool // It has the keys of properties, required and the dependencies.
	patternProperties     []patternProperty
	additionalProperties  *node
	unevaluatedProperties *node
	propertyNames         *node

	// These apply to arrays.
	prefixItems              []*node
	items                    *node
	itemChoices              *node // It is an enum of scalars that was written on the array itself.
	contains                 *node
	minContains, maxContains int
	unevaluatedItems         *node
}

// dependent is what applies to an object that has the key.
type dependent struct {
	key    string
	schema *node
}

type patternProperty struct {
	pattern *pattern.Pattern
	schema  *node
}

// These estimate what a compiled schema holds.
const (
	bytesPerSourceByte = 4
	bytesPerNode       = 2 << 10
)

// builder turns the library's graph into nodes.
type builder struct {
	nodes        map[*jsonschema.Schema]*node
	built        []*node // These are the nodes in the order of the schema.
	current      *node   // It is the node whose subschemas are being built.
	parents      map[*node][]*node
	partial      []*node // These have a keyword that is not enforced.
	patterns     map[string]*pattern.Pattern
	patternBytes int
	unions       []*union
	skipped      error
}

func build(compiled *jsonschema.Schema, sourceBytes int) *Schema {
	b := builder{nodes: map[*jsonschema.Schema]*node{}, parents: map[*node][]*node{}, patterns: map[string]*pattern.Pattern{}}
	root := b.node(compiled)
	finished, keys := map[*node]bool{}, map[string]bool{}
	for _, n := range b.built {
		b.cutLoops(n, finished)
		for key := range n.named {
			keys[key] = false
		}
	}
	for _, n := range reach([]*node{root}, (*node).inPlace) {
		maps.Copy(keys, n.named)
	}
	b.loosen()
	size := indexTags(b.unions) + sourceBytes*bytesPerSourceByte + len(b.nodes)*bytesPerNode + b.patternBytes
	return &Schema{root: root, keys: keys, size: int64(size), skipped: b.skipped}
}

// node returns the node of a subschema of the one that is being built.
func (b *builder) node(s *jsonschema.Schema) *node {
	if s == nil {
		return nil
	}
	parent, n := b.current, b.nodes[s]
	if n != nil {
		n.shared = true
	} else {
		n = b.newNode(s)
	}
	if b.current = parent; parent != nil {
		b.parents[n] = append(b.parents[n], parent)
	}
	return n
}

func (b *builder) newNode(s *jsonschema.Schema) *node {
	n := &node{never: s.Always != nil && !*s.Always}
	b.nodes[s], b.built, b.current = n, append(b.built, n), n
	x, ok := s.Extensions[extensionName].(*extras)
	if !ok {
		return n // It is a boolean, or a draft's metaschema, which is left free.
	}
	b.assertions(n, s, x.source)
	b.inPlace(n, s, x)
	b.object(n, s, x)
	b.array(n, s, x)
	for _, keyword := range elements(x.source[hiddenDropped]) {
		b.skip(n, keyword.(string), nil)
	}
	return n
}

func (b *builder) list(schemas ...*jsonschema.Schema) []*node {
	var nodes []*node
	for _, s := range schemas {
		if s != nil {
			nodes = append(nodes, b.node(s))
		}
	}
	return nodes
}

func (b *builder) union(schemas []*jsonschema.Schema) *union {
	if len(schemas) == 0 {
		return nil
	}
	u := &union{alternatives: b.list(schemas...)}
	b.unions = append(b.unions, u)
	return u
}

// rest reads additionalProperties or additionalItems.
func (b *builder) rest(keyword any) *node {
	if allowed, ok := keyword.(bool); ok {
		return &node{never: !allowed}
	}
	s, _ := keyword.(*jsonschema.Schema)
	return b.node(s)
}

func (b *builder) pattern(source string) (*pattern.Pattern, error) {
	if p := b.patterns[source]; p != nil {
		return p, nil
	}
	if b.patternBytes > maxPatternsSize {
		return nil, errors.New("the patterns are too large in all")
	}
	p, err := pattern.Compile(source)
	if err == nil {
		b.patterns[source] = p
		b.patternBytes += p.Size()
	}
	return p, err
}

func (b *builder) assertions(n *node, s *jsonschema.Schema, source object) {
	n.nullable = source["nullable"] == true
	n.types = s.Types
	n.choices = newChoices(s.Constant, s.Enum)
	if value, ok := source["default"]; ok {
		n.defaultValue = newChoices([]any{value}, nil)
	}
	if s.UniqueItems || slices.ContainsFunc(numberKeywords, func(key string) bool { return source[key] != nil }) {
		n.bounds = &jsonschema.Schema{
			MinProperties: s.MinProperties, MaxProperties: s.MaxProperties,
			MinItems: s.MinItems, MaxItems: s.MaxItems, UniqueItems: s.UniqueItems,
			MinLength: s.MinLength, MaxLength: s.MaxLength,
			Minimum: s.Minimum, ExclusiveMinimum: s.ExclusiveMinimum,
			Maximum: s.Maximum, ExclusiveMaximum: s.ExclusiveMaximum, MultipleOf: s.MultipleOf,
		}
	}
	if text, ok := source[hiddenPattern].(string); ok {
		var err error
		if n.pattern, err = b.pattern(text); err != nil {
			b.skip(n, hiddenPattern, err)
		}
	}
}

func (b *builder) inPlace(n *node, s *jsonschema.Schema, x *extras) {
	n.all = append(b.list(append(x.references, s.RecursiveRef)...), b.list(s.AllOf...)...)
	if x.brokenReference != nil {
		b.skip(n, hiddenRef, x.brokenReference)
	}
	n.anyOf, n.oneOf = b.union(s.AnyOf), b.union(s.OneOf)
	n.not, n.when, n.then, n.els = b.node(s.Not), b.node(s.If), b.node(s.Then), b.node(s.Else)

	addDependents(b, n, s.Dependencies)
	addDependents(b, n, s.DependentRequired)
	addDependents(b, n, s.DependentSchemas)
}

func addDependents[T any](b *builder, n *node, table map[string]T) {
	for _, key := range slices.Sorted(maps.Keys(table)) {
		d := dependent{key: key}
		switch value := any(table[key]).(type) {
		case *jsonschema.Schema:
			d.schema = b.node(value)
		case []string:
			d.schema = &node{required: value}
			d.schema.name(value...)
		}
		n.dependents = append(n.dependents, d)
		n.name(key)
	}
}

func (n *node) name(keys ...string) {
	for _, key := range keys {
		if n.named == nil {
			n.named = map[string]bool{}
		}
		n.named[key] = true
	}
}

func (b *builder) object(n *node, s *jsonschema.Schema, x *extras) {
	if s.Properties != nil {
		n.properties = make(map[string]*node, len(s.Properties))
	}
	for _, key := range slices.Sorted(maps.Keys(s.Properties)) {
		n.properties[key] = b.node(s.Properties[key])
		n.name(key)
	}
	n.required = s.Required
	n.name(s.Required...)
	n.additionalProperties = b.rest(s.AdditionalProperties)
	for i, source := range x.patterns {
		if p, err := b.pattern(source); err != nil {
			b.skip(n, hiddenPatternProperties, err)
		} else {
			n.patternProperties = append(n.patternProperties, patternProperty{p, b.node(x.patternProperties[i])})
		}
	}
	n.unevaluatedProperties = b.node(s.UnevaluatedProperties)
	n.propertyNames = b.node(s.PropertyNames)
}

func (b *builder) array(n *node, s *jsonschema.Schema, x *extras) {
	if tuple, ok := s.Items.([]*jsonschema.Schema); ok {
		n.prefixItems, n.items = b.list(tuple...), b.rest(s.AdditionalItems)
	} else {
		n.prefixItems, n.items = b.list(x.prefixItems...), b.rest(s.Items)
	}
	n.contains, n.minContains, n.maxContains = b.node(s.Contains), s.MinContains, s.MaxContains
	n.unevaluatedItems = b.node(s.UnevaluatedItems)

	isArray := slices.Contains(s.Types, "array") || len(s.Types) == 0 && n.items != nil
	if isArray && len(s.Enum) > 0 && len(s.Constant) == 0 && !slices.ContainsFunc(s.Enum, isContainer) {
		n.itemChoices = &node{choices: n.choices}
	}
}

func isContainer(plain any) bool {
	switch plain.(type) {
	case []any, object:
		return true
	}
	return false
}

// inPlace returns every subschema that n may apply to the same value.
func (n *node) inPlace() []*node {
	next := slices.Concat(n.all, n.alternatives(), []*node{n.not, n.when, n.then, n.els})
	for _, d := range n.dependents {
		next = append(next, d.schema)
	}
	return slices.DeleteFunc(next, func(s *node) bool { return s == nil })
}

// reach returns the nodes and all that they lead to through next, each once.
func reach(nodes []*node, next func(*node) []*node) []*node {
	seen := map[*node]bool{}
	var found []*node
	for queue := slices.Clone(nodes); len(queue) > 0; queue = queue[1:] {
		if n := queue[0]; !seen[n] {
			seen[n] = true
			found = append(found, n)
			queue = append(queue, next(n)...)
		}
	}
	return found
}
