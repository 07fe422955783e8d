package routing

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
)

// relations say how a tool stands to the others.
type relations struct {
	group   string // This is the route, the namespace or the server in the name, if any.
	family  string // It is never empty, because a tool without versions is a family of one.
	version []int

	// prefix is the part of the name before its first underscore, unless that is a verb.
	prefix          string
	verbAfterPrefix bool
}

var (
	versionSuffix = regexp.MustCompile(`^(?:(.+)[_.-][vV]|(.*[a-z])V)(\d+(?:[_.]\d+)*)$`)
	number        = regexp.MustCompile(`\d+`)
)

func relationsOf(tool *Tool) relations {
	base, version := tool.Name, ""
	if parts := versionSuffix.FindStringSubmatch(base); parts != nil {
		base, version = parts[1]+parts[2], parts[3]
	}
	r := relations{
		group:  strings.Clone(cmp.Or(routeKey(tool.Hints.Route), tool.Namespace, server(tool.Name))),
		family: tool.Namespace + "\x00" + base,
	}
	if prefix, rest, found := strings.Cut(tool.Name, "_"); found && !hasVerb(prefix) {
		r.prefix, r.verbAfterPrefix = strings.Clone(prefix), hasVerb(rest)
	}
	if tool.Hints.Family != "" {
		r.family = "\x01" + strings.ToLower(tool.Hints.Family)
	}
	for _, digits := range number.FindAllString(cmp.Or(tool.Hints.Version, version), 4) {
		n, _ := strconv.Atoi(digits) // Too large a number counts as the largest.
		r.version = append(r.version, n)
	}
	return r
}

// server returns "github" for "github__get_issue" and "mcp__github__get_issue".
func server(name string) string {
	if prefix, _, found := strings.Cut(strings.TrimPrefix(name, "mcp__"), "__"); found {
		return prefix
	}
	return ""
}
