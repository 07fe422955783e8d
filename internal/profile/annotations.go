package profile

import "github.com/tidwall/gjson"

// AnnotatedRisk returns the risk that a definition in MCP's shape states for its
// tool. The specification calls annotations hints that are not to be trusted, so
// they advise the operator and are never enforced:
// https://modelcontextprotocol.io/specification/2025-06-18/server/tools.
func AnnotatedRisk(definition string) Risk {
	annotations := gjson.Get(definition, "annotations")
	readOnly, destructive := annotations.Get("readOnlyHint"), annotations.Get("destructiveHint")
	switch {
	case readOnly.Bool(): // The other hint has a meaning only for a tool that writes.
		return ReadOnly
	case destructive.Bool():
		return ConfirmRequired
	case readOnly.Exists(), destructive.Exists():
		return Write
	}
	return Undeclared
}
