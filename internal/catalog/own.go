package catalog

import (
	"toolsift/internal/catalog/agent"
	"toolsift/internal/profile"
)

// noteOwn records whether a tool is the application's own, and reports that.
// What the operator says outranks the guess.
func (c *Catalog) noteOwn(tool Tool, guess agent.Reason, p profile.Profile) bool {
	reason := guess
	if p.Own != nil && !*p.Own {
		reason = ""
	} else if p.Own != nil && guess == "" {
		reason = agent.Stated
	}
	if reason == "" || tool.Forbidden {
		return false
	}
	name := QualifiedName(tool.Namespace, tool.Name)
	if reason == agent.ToolSearch && c.ClientSearch == "" {
		c.ClientSearch = name
	}
	if !tool.Fixed {
		c.Own[name] = reason
	}
	return true
}

// isOfGroup reports whether a tool counts as the application's own only for the
// company that it keeps, and not for what it does.
func isOfGroup(guess agent.Reason) bool { return guess == agent.Unprefixed || guess == agent.Adjacent }

func withoutGroup(guesses []agent.Reason) []agent.Reason {
	rest := make([]agent.Reason, len(guesses))
	for i, guess := range guesses {
		if !isOfGroup(guess) {
			rest[i] = guess
		}
	}
	return rest
}

// RoutingGroup returns a catalog of the same list in which the tools that count as
// the application's own only for their company are routed like any other.
func (c *Catalog) RoutingGroup() *Catalog {
	routed := *c.routingGroup()
	routed.tenant = c.tenant // Tenants with the same tools share what was built.
	return &routed
}

// LoadsOnDemand reports whether the client declares only the tools that its own
// search has loaded. A long list that merely holds a search tool is not such a one.
func (c *Catalog) LoadsOnDemand() bool {
	const mostLoaded = 50
	return c.ClientSearch != "" && len(c.Tools) <= mostLoaded
}

// HasOwnWorkTools reports whether the application has tools of its own that can
// serve a request which no routed tool matches.
func (c *Catalog) HasOwnWorkTools() bool {
	for _, reason := range c.Own {
		if reason != agent.EndsRun && reason != agent.HandsOver {
			return true
		}
	}
	return false
}

// leadsToOthers reports whether the operator has tied other tools to this one.
// The ranker must know such a tool even if it is always sent.
func (c *Catalog) leadsToOthers(tool Tool, p profile.Profile) bool {
	return len(p.Hints.Requires) > 0 || c.profiles.IsStep(tool.Namespace, tool.Name)
}
