package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"toolsift/internal/policy"
	"toolsift/internal/profile"
	"toolsift/internal/text/strictyaml"
)

// The first half of a YAML file is often valid YAML, and nothing in it shows that
// more was to follow. So a file is known to be whole only if it ends with the end
// marker, or was moved into place and ends its last line. Any other is believed
// in what it says, and not in what it leaves out at its end.

// granting are the keys whose value may permit more if its last letters are missing,
// as "read_*_log" does.
var granting = []string{
	"policy.unknown", "policy.tenant_header", "policy.unchecked_routes", "policy.tenants.name", "policy.tenants.allow",
	"tools.match", "tools.scope", "guard.undeclared",
}

// checkWhole fails if next may be half of a file and must not succeed v. It reports
// whether next is in doubt all the same, so that its writer should get time to finish.
func (v version) checkWhole(next version, moved bool) (doubted bool, err error) {
	doc := next.doc
	switch {
	case doc.Empty():
		return false, errors.New("the file has no settings; to return to the defaults, write version: 1")
	case doc.EndsMarked():
		return false, nil
	case v.doc.EndsMarked():
		return false, halfWritten("it no longer ends as it did")
	case moved && !doc.EndsMidLine():
		return false, nil
	}
	if key := v.liftedBy(next); key != "" {
		return false, halfWritten("its end lacks " + key + ", which may open a tool")
	}
	omits := false
	for _, c := range v.settings.changes(&next.settings) {
		omits = omits || doc.MayGrow(c.key) && (!doc.Has(c.key) || c.shortens() || strings.HasPrefix(v.text, next.text))
	}
	newLastLine := !slices.Contains(strings.Split(strings.ReplaceAll(v.text, "\r", ""), "\n"), next.text[strings.LastIndexByte(next.text, '\n')+1:])
	if omits && doc.EndsMidLine() && !v.doc.EndsMidLine() || newLastLine && slices.ContainsFunc(granting, doc.EndsInWord) {
		return false, halfWritten("it ends in the middle of a line")
	}
	return omits, nil
}

func halfWritten(because string) error {
	return fmt.Errorf("the file may be half written: %s. If it is whole, end it with a line that has only %q", because, strictyaml.EndMarker)
}

// liftedBy names a restriction that next lacks, and that more text at its end could
// still supply. It returns "" if there is none.
func (v version) liftedBy(next version) string {
	if key := liftedPolicy(v.settings.Policy, next.settings.Policy, next.doc.MayGrow); key != "" {
		return key
	}
	return liftedRule(v.settings.Tools, next.settings.Tools, next.doc.MayGrow)
}

func liftedPolicy(was, now policy.Config, mayGrow func(key string) bool) string {
	if was.TenantHeader != "" && now.TenantHeader == "" && mayGrow("policy.tenant_header") {
		return "policy.tenant_header"
	}
	before, after := policy.New(was), policy.New(now)
	// A caller who has lost its tenant or its key gets what unknown callers get.
	stranger, _ := after.Named("")
	for _, t := range was.Tenants {
		if _, err := after.Named(t.Name); err != nil && stranger != nil && mayGrow("policy.tenants") {
			return fmt.Sprintf("the tenant %q", t.Name)
		}
	}
	if len(now.Tenants) == 0 {
		return ""
	}
	last := now.Tenants[len(now.Tenants)-1]
	old, err := before.Named(last.Name)
	if err != nil {
		old, _ = before.Named("") // It is nil if the new tenant's callers were rejected.
	}
	for _, limit := range []struct {
		key    string
		lifted bool
	}{
		{"deny", old == nil || !hasAll(last.Deny, old.Deny)},
		{"allow", last.Allow == nil && (old == nil || old.Allow != nil)},
		{"max_risk", last.MaxRisk == profile.Undeclared && (old == nil || old.MaxRisk != profile.Undeclared)},
		{"key_sha256", err == nil && stranger != nil && !hasAll(last.KeySHA256, old.KeySHA256)},
	} {
		if limit.lifted && mayGrow("policy.tenants."+limit.key) {
			return fmt.Sprintf("all or part of %s for the tenant %q", limit.key, last.Name)
		}
	}
	return ""
}

// liftedRule pairs each old rule that sets limits with a rule of the same pattern that
// states them again, perhaps otherwise. Several rules may have one pattern.
func liftedRule(was, now []profile.Rule, mayGrow func(key string) bool) string {
	paired := make([]bool, len(now))
	restated := func(old profile.Rule) bool {
		for i, rule := range now {
			groundedIsWhole := rule.Grounded != nil && (i < len(now)-1 || !mayGrow("tools.grounded"))
			if !paired[i] && rule.Match == old.Match &&
				(old.Risk <= profile.ReadOnly || rule.Risk != profile.Undeclared) &&
				(old.Scope == nil || rule.Scope != nil) &&
				(groundedIsWhole || hasAll(rule.Grounded, old.Grounded)) {
				paired[i] = true
				return true
			}
		}
		return false
	}
	for _, old := range was {
		if _, limits := old.Profile().Limits(); limits && mayGrow("tools") && !restated(old) {
			return fmt.Sprintf("the limits under tools for %q", old.Match)
		}
	}
	return ""
}

func hasAll(list, items []string) bool {
	has := make(map[string]bool, len(list))
	for _, item := range list {
		has[item] = true
	}
	return !slices.ContainsFunc(items, func(item string) bool { return !has[item] })
}
