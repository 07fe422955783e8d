// Package explain owns the account of one request's routing: which tools the
// proxy would send, how each layer scored them, and why each was kept or dropped.
package explain

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"toolsift/internal/catalog"
	"toolsift/internal/config"
	"toolsift/internal/exchange"
	"toolsift/internal/text/textfile"
	"toolsift/rewrite"
	"toolsift/rewrite/protocols"
	"toolsift/routing"
)

// Choice is what a proxy sends first for a request.
type Choice struct {
	exchange.Preview
	// Explanation is nil if the catalog passes whole.
	Explanation *routing.Explanation
	// Sent are positions in the catalog.
	Sent []int
	// Tools and Bytes are what the upstream gets, with the fixed tools and the search tool.
	Tools, Bytes int

	catalog *catalog.Catalog
	request *rewrite.Request
}

func newChoice(ctx context.Context, p exchange.Preview, request *rewrite.Request) Choice {
	c := p.Catalog()
	choice := Choice{Preview: p, Tools: c.Fixed, Bytes: c.FixedBytes, catalog: c, request: request}
	for position, tool := range c.Tools {
		if p.InNextRound(position) {
			choice.Sent = append(choice.Sent, position)
			choice.Tools, choice.Bytes = choice.Tools+1, choice.Bytes+tool.Size
		}
	}
	if searchTool := p.SearchTool(); searchTool != nil {
		choice.Tools, choice.Bytes = choice.Tools+1, choice.Bytes+searchTool.Bytes
	}
	if c.Ranker != nil {
		return choice.Ranked(ctx)
	}
	return choice
}

// Ranked returns the choice with an Explanation, also if its catalog passes whole.
func (c Choice) Ranked(ctx context.Context) Choice {
	if c.Explanation == nil {
		ranked := c.catalog
		if ranked.Ranker == nil {
			ranked = ranked.Filterable()
		}
		c.Explanation = ranked.Ranker.Explain(ctx, ranked.Conversation(c.request.Messages))
	}
	return c
}

// ReadTools reads a file of tool definitions in any shape that rewrite knows.
func ReadTools(path string) (*rewrite.Toolset, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(text), new(json.RawMessage))); ok {
		return nil, fmt.Errorf("%s:%d: malformed JSON: %w", path, 1+strings.Count(text[:syntax.Offset], "\n"), syntax)
	}
	if gjson.Get(text, "nextCursor").String()+gjson.Get(text, "result.nextCursor").String() != "" {
		return nil, fmt.Errorf(`%s: "nextCursor" shows that this is one page of a longer list; join the tools of all pages, and remove that key`, path)
	}
	// Compact, as clients send them, so that sizes do not depend on layout.
	toolset, err := protocols.ReadTools(gjson.Get(text, "@ugly").Raw)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	for _, tool := range toolset.Tools {
		if kind := gjson.Get(tool.Definition, "type").Str; tool.Opaque && gjson.Get(tool.Definition, "function").IsObject() {
			return nil, fmt.Errorf(`%s: the tool %q has the type %q; write "function"`, path, tool.Name, kind)
		}
	}
	if !slices.ContainsFunc(toolset.Tools, func(t rewrite.Tool) bool { return !t.Fixed }) {
		return nil, fmt.Errorf(`%s holds no tool like {"name":"...","description":"..."}`, path)
	}
	return toolset, nil
}

// ReadRequest reads a request body, whose protocol it tells from its shape.
func ReadRequest(body string, settings config.Config) (*rewrite.Request, error) {
	return protocols.ReadRequest(body, settings.Limits.Request())
}

// RequestOf returns a request that has only messages, which are given as any value that encodes to their JSON.
func RequestOf(messages any, settings config.Config) (*rewrite.Request, error) {
	body, err := json.Marshal(map[string]any{"messages": messages})
	if err != nil {
		return nil, err
	}
	return ReadRequest(string(body), settings)
}
