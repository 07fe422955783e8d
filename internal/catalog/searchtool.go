package catalog

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/tidwall/gjson"

	"toolsift/rewrite"
	"toolsift/routing"
)

const (
	searchToolDescription = "More tools exist than are declared here. If none of the declared tools fits, call this " +
		"to load others, by names from the list below or by a query. Always search before you say that you cannot do something.\n"
	// WithoutIndex is the length of a description that has no index.
	WithoutIndex = len(searchToolDescription)
	// SearchToolSchema describes the arguments of the search tool.
	SearchToolSchema = `{"type":"object","properties":{"query":{"type":"string","description":"What the tool should do"},` +
		`"names":{"type":"array","items":{"type":"string"}}}}`

	// The index is sent with every request, so it gets a small share of what the
	// whole catalog would cost, but enough to name a small one's tools.
	indexShare     = 0.07
	minIndexTokens = 400
)

// SearchTool is the tool that toolsift adds and answers. Its bytes depend only on
// the catalog.
type SearchTool struct {
	Name        string
	Description string
	Definition  *rewrite.Definition
	Bytes       int

	shortened atomic.Pointer[shortSearchTool]
}

// shortSearchTool is the SearchTool for an upstream that limits descriptions.
type shortSearchTool struct {
	maxDescription int
	searchTool     *SearchTool
}

// SearchTool returns nil if searching is off or the catalog passes whole.
func (c *Catalog) SearchTool() *SearchTool { return c.searchTool() }

// SearchToolWithin returns the SearchTool with a description of at most maxDescription
// characters, or with its whole description if that is 0. Its index gives way first.
func (c *Catalog) SearchToolWithin(maxDescription int) *SearchTool {
	whole := c.SearchTool()
	if whole == nil || maxDescription == 0 || len(whole.Description) <= maxDescription {
		return whole
	}
	if short := whole.shortened.Load(); short != nil && short.maxDescription == maxDescription {
		return short.searchTool
	}
	description := searchToolDescription[:min(len(searchToolDescription), maxDescription)]
	description += c.Ranker.Index((maxDescription - len(description)) / routing.BytesPerToken)
	searchTool := DefineSearchTool(whole.Name, description)
	whole.shortened.Store(&shortSearchTool{maxDescription, searchTool})
	return searchTool
}

func (c *Catalog) newSearchTool(maxTokens int) *SearchTool {
	name := "find_tools"
	taken := func(tool Tool) bool { return strings.EqualFold(tool.Name, name) }
	for n := 2; slices.ContainsFunc(c.declared, taken); n++ {
		name = "find_tools_" + strconv.Itoa(n)
	}
	budget := min(maxTokens, max(minIndexTokens, int(indexShare*float64(c.Bytes)/routing.BytesPerToken))+c.Ranker.LabelTokens())
	return DefineSearchTool(name, searchToolDescription+c.Ranker.Index(budget))
}

// DefineSearchTool returns the SearchTool with this name and description.
func DefineSearchTool(name, description string) *SearchTool {
	return &SearchTool{
		Name:        name,
		Definition:  rewrite.Define(name, description, SearchToolSchema),
		Bytes:       len(description) + len(SearchToolSchema),
		Description: description,
	}
}

// SearchResult is the answer to a call of the SearchTool.
type SearchResult struct {
	Query string
	// Found are positions in Tools, the best first.
	Found []int
	// Unknown are the names in the call that stand for none of Tools.
	Unknown []string
}

// Search answers a call to the SearchTool. It makes what it can of any arguments,
// since a search costs less than asking for better ones.
func (c *Catalog) Search(ctx context.Context, arguments string) SearchResult {
	parsed := gjson.Parse(arguments)
	var names []string
	for _, list := range parsed.Get("names").Array() {
		names = append(names, strings.FieldsFunc(list.Str, func(r rune) bool { return strings.ContainsRune(`,[]"'`, r) })...)
	}
	query := parsed.Get("query").Str
	if query == "" && len(names) == 0 {
		for _, value := range parsed.ForEach {
			query += " " + value.String()
		}
	}
	found, unknown := c.Ranker.Search(ctx, query, names)
	return SearchResult{Query: query, Found: found, Unknown: unknown}
}
