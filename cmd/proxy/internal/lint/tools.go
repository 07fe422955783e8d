package lint

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"toolsift/internal/guard"
	"toolsift/internal/profile"
	"toolsift/routing"
)

// checkTools reports what is wrong with the application's own definitions.
func (l *linter) checkTools() {
	tools := slices.Clone(l.tools)
	seen := map[[2]string]bool{}
	for i, tool := range tools {
		p := l.profiles.For(tool.Namespace, tool.Name)
		tools[i].Hints = p.Hints
		name := [2]string{tool.Namespace, tool.Name}
		if seen[name] {
			l.report(false, "tool %q: declared twice; calls are checked against the first", tool.Name)
		}
		seen[name] = true
		if tool.Name == "" {
			l.report(false, "a tool has no name")
		}
		for _, need := range needsOf(l.declared[i], true) {
			l.report(false, "%s", need)
		}
		if strings.TrimSpace(tool.Description+p.Hints.Summary) == "" && len(p.Hints.UseWhen) == 0 {
			l.report(false, "tool %q: empty description", tool.Name)
		}
		l.checkParameters(tool, p)
		if p.Risk == profile.ReadOnly && profile.AnnotatedRisk(l.declared[i].Definition) > profile.ReadOnly {
			l.report(false, "tool %q: its risk is read_only, but its own annotations say that it changes things", tool.Name)
		}
	}
	for _, pair := range lookalikes(tools) {
		advice := "say when to use each"
		if namedAlike(pair[0], pair[1]) {
			advice += " or, if either can replace the other, give them one family"
		}
		l.report(false, "tools %q and %q: too alike to tell apart; %s", pair[0].Name, pair[1].Name, advice)
	}
}

func (l *linter) checkParameters(tool routing.Tool, p profile.Profile) {
	root := gjson.Parse(cmp.Or(tool.Schema, "{}"))
	if key, ok := strayParameter(root); ok {
		l.report(false, `tool %q: %q looks like a parameter, but is outside "properties", so no call is checked against it; `+
			`write {"type":"object","properties":{…}}`, tool.Name, key)
	} else if err := guard.Lint(tool.Schema); err != nil {
		l.report(false, "tool %q: its schema cannot be validated in full: %q", tool.Name, err)
	} else if kind := strings.ToLower(root.Get("type").Str); kind != "object" && slices.Contains(typeNames, kind) {
		l.report(false, "tool %q: its schema has the type %s, but a call's arguments are always an object", tool.Name, kind)
	}
	for _, path := range p.Grounded {
		if p.Validation == "" && lacksParameter(root, tool.Description, path) {
			l.report(true, "tool %q: grounded names %q, which is not one of its parameters", tool.Name, path)
		}
	}
}

var (
	typeNames = []string{"string", "number", "integer", "boolean", "array", "object"}
	// objectKeywords hold an object in a well-formed schema of an object.
	objectKeywords = []string{
		"additionalProperties", "unevaluatedProperties", "patternProperties", "propertyNames", "dependencies",
		"dependentSchemas", "$defs", "definitions", "not", "if", "then", "else", "default", "const", "example",
	}
	textKeywords = []string{"type", "title", "description"}
)

// strayParameter finds a parameter in a schema that is a bare map of them, as
// {"city":{"type":"string"}} and {"city":"string"} are.
func strayParameter(root gjson.Result) (key string, found bool) {
	if !root.IsObject() || root.Get("properties").Exists() {
		return "", false
	}
	for name, value := range root.ForEach {
		key = name.Str
		isSchema := value.IsObject() && (value.Get("type").Exists() || value.Get("description").Exists() || value.Get("enum").Exists())
		isTypeName := slices.Contains(typeNames, value.Str) && !slices.Contains(textKeywords, key)
		isKeyword := slices.Contains(objectKeywords, key) || strings.HasPrefix(key, "x-") || key == "items" && root.Get("type").Str == "array"
		if (isSchema || isTypeName) && !isKeyword {
			return key, true
		}
	}
	return "", false
}

// lacksParameter reports whether a tool surely lacks the first name of a dotted path.
func lacksParameter(root gjson.Result, description, path string) bool {
	if slices.ContainsFunc([]string{"$ref", "allOf", "anyOf", "oneOf", "patternProperties"}, func(key string) bool { return root.Get(key).Exists() }) {
		return false
	}
	first, _, _ := strings.Cut(strings.ReplaceAll(path, "[]", ""), ".")
	names := root.Get("properties.@keys").Array()
	if len(names) == 0 {
		return !strings.Contains(description, first)
	}
	return !slices.ContainsFunc(names, func(name gjson.Result) bool {
		return strings.EqualFold(name.Str, first) || strings.EqualFold(name.Str, path)
	})
}
