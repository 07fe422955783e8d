// Package agent tells what an agent brings to every request from what is
// particular to the task: its own tools from those of servers, and its wrapping
// from the user's words.
package agent

import (
	"slices"

	"toolsift/rewrite"
)

// Reason says why a tool counts as the application's own. It is empty for any other tool.
type Reason string

// The reasons, as `explain` and the trace spell them.
const (
	Unprefixed Reason = "no_server_prefix"
	Adjacent   Reason = "listed_with_own"
	General    Reason = "general_tool"
	EndsRun    Reason = "ends_run"
	HandsOver  Reason = "hands_over"
	ToolSearch Reason = "tool_search"
	// Stated is no guess: the operator has said so.
	Stated Reason = "tools_rule"
)

// Explanation returns the reason as a phrase for people.
func (r Reason) Explanation() string {
	return map[Reason]string{
		Unprefixed: "one of few tools without a server's prefix",
		Adjacent:   "listed among the shell and file tools at an end of the list",
		General:    "runs commands, or reads, writes, edits or searches files",
		EndsRun:    "ends the run",
		HandsOver:  "hands the conversation over",
		ToolSearch: "the client's own tool search",
		Stated:     "a tools rule or a skill says so",
	}[r]
}

const (
	// mostOwn bounds a group that is taken for the application's own. Claude
	// Code has 25 tools, and a longer list is worth routing.
	mostOwn = 40
	// mostOwnBesideMCP is the bound where the client marks every server's tool
	// with "mcp", which leaves no doubt about the rest.
	mostOwnBesideMCP = 64
	// mostOfRole bounds the tools that are kept for one role, such as reading files.
	mostOfRole = 5
	// mostDescribed is the bound where only descriptions tell the role. Several
	// tools that speak of writing a file each write one kind of file.
	mostDescribed = 2
	// mostHandovers is larger, since each agent of a team has a handover of its own.
	mostHandovers = 8
	// edge is how near to an end of the list an application puts its own tools.
	edge = 16
)

// candidate is a tool with the evidence about it.
type candidate struct {
	isServed bool // it carries a server's prefix
	role     role
	isNamed  bool // its name alone tells its role
}

// OwnTools returns the reason for each of tools. Its work is linear in their number.
//
// No word of "the tests are failing" names a shell, yet an agent needs one for
// every task, so such tools must not depend on a ranking. The guess uses two
// kinds of evidence: which tools carry a server's prefix, and what a tool's
// name, description and parameters say that it does.
func OwnTools(tools []rewrite.Tool) []Reason {
	prefixes, marksMCP := serverPrefixes(tools)
	candidates := make([]candidate, len(tools))
	var unprefixed []int
	for i := range tools {
		c := &candidates[i]
		c.isServed = prefixes[i].isServer
		c.role, c.isNamed = roleOf(&tools[i], prefixes[i].rest)
		if !c.isServed {
			unprefixed = append(unprefixed, i)
		} else if !c.isNamed {
			// Many servers mention files or commands, in tools that few tasks need.
			c.role = noRole
		}
	}

	reasons := make([]Reason, len(tools))
	hasOwnShell := slices.ContainsFunc(candidates, func(c candidate) bool { return c.role == shell && !c.isServed })
	general := generalTools(candidates, hasOwnShell)
	// A shell beside tools for files is an agent's kit, however few servers it has.
	hasKit := hasOwnShell && countRoles(candidates, general) >= 3
	if isOwnGroup(len(unprefixed), len(tools)-len(unprefixed), hasKit, marksMCP) {
		assign(reasons, unprefixed, Unprefixed)
	} else if hasKit {
		assign(reasons, amongKit(candidates, general), Adjacent)
	}
	assign(reasons, general, General)
	assign(reasons, best(candidates, finish, mostOfRole), EndsRun)
	assign(reasons, best(candidates, handover, mostHandovers), HandsOver)
	assign(reasons, best(candidates, toolSearch, mostOfRole), ToolSearch)
	return reasons
}

// isOwnGroup reports whether the unprefixed tools are few enough, beside the
// served ones, to be the application's own.
func isOwnGroup(unprefixed, served int, hasKit, marksMCP bool) bool {
	if marksMCP {
		return hasKit || unprefixed <= served
	}
	return unprefixed <= mostOwn && (hasKit || 2*unprefixed <= served)
}

func assign(reasons []Reason, tools []int, reason Reason) {
	for _, tool := range tools {
		reasons[tool] = reason
	}
}

// generalTools returns the tools that run commands and work on files. A large
// catalog may hold a file tool like any other, so these count only beside a
// shell, or where several of them open or close the list. A shell that is not
// named as one must have several beside it.
func generalTools(candidates []candidate, hasOwnShell bool) []int {
	shells := best(candidates, shell, mostOfRole)
	var files []int
	for _, r := range []role{readFile, writeFile, editFile, searchFiles} {
		files = append(files, best(candidates, r, mostOfRole)...)
	}
	if len(shells) == 0 {
		files = atOneEnd(files, len(candidates))
	}
	hasNamedShell := len(shells) > 0 && candidates[shells[0]].isNamed
	if !hasNamedShell && countRoles(candidates, files) < 2 {
		return shells
	}
	if hasOwnShell {
		// An agent with a shell of its own does not depend on a server for files.
		files = slices.DeleteFunc(files, func(tool int) bool { return candidates[tool].isServed })
	}
	return append(shells, files...)
}

// atOneEnd returns those of tools that are near the start of a list of n, or
// those near its end if they are more.
func atOneEnd(tools []int, n int) []int {
	first := slices.DeleteFunc(slices.Clone(tools), func(tool int) bool { return tool >= edge })
	last := slices.DeleteFunc(slices.Clone(tools), func(tool int) bool { return tool < n-edge })
	if len(last) > len(first) {
		return last
	}
	return first
}

// amongKit returns the unprefixed tools between an end of the list and the
// furthest of the kit's tools there. Where no prefix marks a server's tools,
// an application still lists its own together, before or after them.
func amongKit(candidates []candidate, kit []int) []int {
	near := atOneEnd(kit, len(candidates))
	if len(near) < len(kit) {
		return nil
	}
	from, to := 0, slices.Max(near)
	if to >= edge {
		from, to = slices.Min(near), len(candidates)-1
	}
	var tools []int
	for i := from; i <= to; i++ {
		if !candidates[i].isServed {
			tools = append(tools, i)
		}
	}
	return tools
}

func countRoles(candidates []candidate, tools []int) int {
	roles := map[role]bool{}
	for _, tool := range tools {
		roles[candidates[tool].role] = true
	}
	return len(roles)
}

// best returns the likeliest tools of a role: unprefixed ones before a server's,
// and among those the ones that are named for it. More than limit equally likely
// tools are a choice for the ranker to make, so it then returns none.
func best(candidates []candidate, r role, limit int) []int {
	var tools []int
	bestRank := 0
	for i, c := range candidates {
		if c.role != r {
			continue
		}
		rank := 0
		if !c.isServed {
			rank += 2
		}
		if c.isNamed {
			rank++
		}
		if rank > bestRank {
			tools, bestRank = nil, rank
		}
		if rank == bestRank {
			tools = append(tools, i)
		}
	}
	if len(tools) > 0 && !candidates[tools[0]].isNamed {
		limit = mostDescribed
	}
	if len(tools) > limit {
		return nil
	}
	return tools
}
