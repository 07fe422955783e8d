package rewrite

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"toolsift/rewrite/internal/rawjson"
)

// Tool is one tool that a request declares.
type Tool struct {
	Name        string // of a built-in tool that has none, its type
	Namespace   string
	Description string
	Schema      string // JSON Schema of its arguments; empty if it declares none
	Definition  string // its own bytes in the request
	// Fixed tools cannot be dropped without changing what the request means.
	Fixed bool
	// Opaque tools take input that no schema in the request describes: free
	// text, or a provider's built-in format.
	Opaque bool
	// Withdrawn is set on an entry of Request.Inline that takes the tool away.
	Withdrawn bool
	// DescribedAt is the path of the description in Definition. It is for codecs alone.
	DescribedAt string
	// SchemaKey is the path of the schema from the object that has the description. It too is for codecs alone.
	SchemaKey string

	group        int    // 1 + its place in Toolset.groups; 0 outside any
	cacheControl string // its cache breakpoint: a member's value, or the entries that follow it
	skipped      int    // the entries just before it that are no tools
	builtin      bool
	strict       bool
	extras       bool // its nested function has fields that the protocol does not
	deferred     bool
	breakpoint   bool
	searches     bool // it is the provider's tool search
}

// BuiltinTool returns a tool that the provider defines.
func BuiltinTool(name, definition string) Tool {
	return Tool{Name: name, Definition: definition, DescribedAt: "description", Fixed: true, Opaque: true, builtin: true}
}

// IsBreakpoint reports whether an entry of a list is no tool, but Converse's mark of where a cached prefix ends.
func (t *Tool) IsBreakpoint() bool { return t.breakpoint }

// defers reports whether the tool is part of the protocol's own scheme for loading tools late.
func (t *Tool) defers() bool { return t.deferred || t.searches }

// Toolset is a request's list of tools, with namespaces flattened. It is
// immutable, and holds no reference to the request that it came from.
type Toolset struct {
	// Protocol names the one that has read the list. Another might read the same bytes otherwise.
	Protocol string
	Raw      string // the JSON array
	Tools    []Tool
	// Families names the built-in tools that are sets, by the namespace in which
	// their members are called.
	Families map[string]string
	// ClientSearches is set if the list has the search by which a client loads tools itself.
	ClientSearches bool
	// Nested is set if a function can stand only in a group, so that the search tool must join one.
	Nested bool

	groups []group
	marked bool // some tool is a cache breakpoint
	// marksByEntry is set if a breakpoint is an entry of its own, after the tools that it covers.
	marksByEntry bool
	defers       bool
	// urlSources are the tools that a web fetch tool names.
	urlSources []string
}

// group is an entry that holds several tools, on either side of its members.
type group struct{ open, close string }

// ReadTools reads a file of tool definitions in the shape of any protocol, or
// of MCP's tools/list: an array, or an object that holds one.
func ReadTools(text string) (*Toolset, error) {
	if err := rawjson.Check(text); err != nil {
		return nil, fmt.Errorf("malformed JSON: %w", err)
	}
	value := gjson.Parse(strings.TrimSpace(text))
	if value.IsObject() {
		value = rawjson.FirstOf(value, "tools", "result.tools", "toolConfig.tools", "functions")
	}
	if !value.IsArray() {
		return nil, errors.New(`expected an array of tools, or an object with one under "tools"`)
	}
	return ReadToolset(value.Raw, len(text)), nil
}

// ReadToolset reads a list of tools that are flat, or nested under "function", "custom",
// "toolSpec" or "systemTool". It stops once it has more than limit tools.
func ReadToolset(list string, limit int) *Toolset {
	s := &Toolset{Raw: list, Families: map[string]string{}}
	var breakpoints []string // since the last tool
	for _, entry := range gjson.Parse(list).ForEach {
		tool := ReadTool(entry)
		if tool.breakpoint {
			breakpoints = append(breakpoints, entry.Raw)
			continue
		}
		s.markLatest(breakpoints)
		tool.skipped, breakpoints = len(breakpoints), nil
		s.marked = s.marked || tool.cacheControl != ""
		s.defers = s.defers || tool.defers()
		s.ClientSearches = s.ClientSearches || tool.Name == "tool_search"
		s.urlSources = append(s.urlSources, tool.urlSources()...)
		if family, _, ok := strings.Cut(tool.Name, "_toolset_"); ok && family != "" && tool.Fixed && tool.Opaque {
			s.Families[family] = tool.Name
		}
		if !tool.Fixed || !s.addNamespace(tool, limit) {
			s.Tools = append(s.Tools, tool)
		}
		if len(s.Tools) > limit {
			break
		}
	}
	s.markLatest(breakpoints)
	return s
}

// markLatest gives the latest tool the breakpoints that follow it as entries. Before the first they cover nothing.
func (s *Toolset) markLatest(breakpoints []string) {
	if len(breakpoints) > 0 && len(s.Tools) > 0 {
		s.Tools[len(s.Tools)-1].cacheControl, s.marked, s.marksByEntry = strings.Join(breakpoints, ","), true, true
	}
}

// addNamespace adds the members of entry, if it is a namespace that has some.
func (s *Toolset) addNamespace(entry Tool, limit int) bool {
	members := gjson.Get(entry.Definition, "tools")
	if gjson.Get(entry.Definition, "type").Str != "namespace" || !rawjson.HasElements(members) {
		return false
	}
	s.AddGroup(entry.Definition, members, limit, func(member gjson.Result) Tool {
		tool := ReadTool(member)
		tool.Namespace, tool.Fixed = entry.Name, tool.Fixed || entry.deferred
		s.defers = s.defers || tool.deferred
		return tool
	})
	return true
}

// AddGroup adds the tools in members, an array that gjson.Get has found in entry. Subset
// writes the rest of entry around those that are kept. It stops once there are more than limit tools.
func (s *Toolset) AddGroup(entry string, members gjson.Result, limit int, read func(member gjson.Result) Tool) {
	s.groups = append(s.groups, group{open: entry[:members.Index] + "[", close: "]" + entry[members.Index+len(members.Raw):]})
	for _, member := range members.ForEach {
		tool := read(member)
		tool.group = len(s.groups)
		if s.Tools = append(s.Tools, tool); len(s.Tools) > limit {
			break
		}
	}
}

// ReadTool reads one entry of such a list, or a reference that has the same shape.
func ReadTool(entry gjson.Result) Tool {
	t := Tool{Definition: entry.Raw, DescribedAt: "description"}
	kind := t.readFields(entry)
	t.builtin = t.DescribedAt == "systemTool.description" || kind != "" && kind != "function" && kind != "custom"
	t.Opaque = t.builtin || kind == "custom" && t.Schema == ""
	t.Fixed = t.Fixed || t.builtin || t.deferred || t.Name == ""
	t.breakpoint = t.breakpoint && t.Name == ""
	t.searches = strings.HasPrefix(kind, "tool_search")
	if t.Name == "" {
		t.Name = kind
	}
	return t
}

// readFields reads a flat or a nested definition, and returns its type.
func (t *Tool) readFields(definition gjson.Result) (kind string) {
	inFunction := t.DescribedAt == "function.description"
	for key, value := range definition.ForEach {
		t.extras = t.extras || inFunction && !slices.Contains(functionFields, key.Str)
		switch key.Str {
		case "type":
			kind = value.Str
		case "function", "custom", "toolSpec", "systemTool":
			if value.IsObject() && t.DescribedAt == "description" {
				t.DescribedAt = key.Str + ".description"
				t.readFields(value)
			}
		case "cachePoint":
			t.breakpoint = value.IsObject()
		case "name":
			t.Name = value.Str
		case "description":
			t.Description = value.Str
		case "parameters", "input_schema", "inputSchema":
			if t.DescribedAt == "toolSpec.description" {
				key.Str, value = key.Str+".json", value.Get("json")
			}
			if value.Type != gjson.Null {
				t.Schema = value.Raw
			}
			if value.Type != gjson.Null || t.Schema == "" {
				t.SchemaKey = key.Str
			}
		case "strict":
			t.strict = value.Bool()
		case "cache_control":
			if value.IsObject() {
				t.cacheControl = value.Raw
			}
		case "defer_loading":
			t.deferred = value.Bool()
		case "default_config": // An MCP toolset defers its tools here.
			t.deferred = t.deferred || value.Get("defer_loading").Bool()
		case "allowed_callers":
			t.Fixed = slices.ContainsFunc(value.Array(), func(caller gjson.Result) bool { return caller.Str != "direct" })
		}
	}
	return kind
}

// urlSourcePaths lead to the filters by which a web fetch tool says whose results
// it may take URLs from. A tool that they name must be declared.
// https://github.com/anthropics/anthropic-sdk-python/blob/v2.25.0/src/anthropic/types/beta/beta_web_fetch_url_sources_param.py
var urlSourcePaths = []string{"url_sources.client_tool_results", "url_sources.server_tool_results"}

// urlSources returns the names in those filters.
func (t *Tool) urlSources() []string {
	if !t.Opaque {
		return nil
	}
	var names []string
	for _, path := range urlSourcePaths {
		for _, reference := range rawjson.Elements(gjson.Get(t.Definition, path+".tools")) {
			names = append(names, reference.Get("name").Str)
		}
	}
	return names
}

// withoutURLSources returns a definition whose filters name no forbidden tool.
func withoutURLSources(definition string, e Edit) string {
	for _, path := range urlSourcePaths {
		filter := gjson.Get(definition, path)
		list := filter.Get("tools").Raw
		kept := rawjson.Without(list, func(reference string) bool { return !e.Permits(Tool{Name: gjson.Get(reference, "name").Str}) })
		switch {
		case kept == list:
		case kept != "[]":
			definition = rawjson.Set(definition, path+".tools", kept)
		case filter.Get("type").Str == "only":
			definition = rawjson.Set(definition, path, `{"type":"none"}`)
		default:
			definition = rawjson.Set(definition, path, `{"type":"all"}`)
		}
	}
	return definition
}
