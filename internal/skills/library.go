package skills

import (
	"fmt"
	"slices"
	"strings"

	"toolsift/internal/profile"
	"toolsift/routing"
)

// maxSteps bounds a composite skill, with the composites among its steps spelled out.
const maxSteps = 64

// library is the skills of one snapshot, checked against each other.
type library struct {
	skills []*skill
	names  profile.Names // It finds a position in skills by name.
	// ignored says what in the files has no effect.
	ignored []string
}

// newLibrary returns the skills that could be read, and every error that makes
// the snapshot unusable.
func newLibrary(snap *snapshot) (*library, []error) {
	l := &library{}
	errs := slices.Clone(snap.errs)
	var named []routing.Tool
	first := map[string]*skill{}
	for _, src := range snap.sources {
		s, err := parseSkill(src)
		if err != nil {
			errs = append(errs, err)
			continue
		}
		key := profile.Key(s.Namespace, s.Name)
		other := first[key]
		switch {
		case other == nil:
			first[key] = s
			l.skills, l.ignored = append(l.skills, s), append(l.ignored, s.ignored...)
			named = append(named, routing.Tool{Namespace: s.Namespace, Name: s.Name})
		case other.published && s.published:
			l.ignored = append(l.ignored, fmt.Sprintf("%s: has no effect, because %s has the same name", s.file, other.file))
		case other.Version != s.Version:
			errs = append(errs, fmt.Errorf("%s and %s: two versions of the skill %q, %q and %q; keep one", other.file, s.file, s.Name, other.Version, s.Version))
		default:
			errs = append(errs, fmt.Errorf("%s and %s: both are the skill %q; rename one or give it a namespace", other.file, s.file, s.Name))
		}
	}
	l.names = profile.NewNames(named, func(namespace, name string) []string {
		return append([]string{name}, first[profile.Key(namespace, name)].Aliases...)
	})
	return l, append(errs, l.cycles()...)
}

// find returns the skill that from means by name, or nil.
func (l *library) find(from *skill, name string) *skill {
	if i, ok := l.names.Find(from.Namespace, name); ok {
		return l.skills[i]
	}
	return nil
}

// cycles reports each cycle of requires and steps.
func (l *library) cycles() []error {
	var errs []error
	var path []string
	onPath, done := map[*skill]int{}, map[*skill]bool{}
	var visit func(*skill)
	visit = func(s *skill) {
		if s == nil || done[s] {
			return
		}
		if start, ok := onPath[s]; ok {
			errs = append(errs, fmt.Errorf("a cycle of requires or steps: %s -> %s", strings.Join(path[start:], " -> "), s.file))
			return
		}
		onPath[s], path = len(path), append(path, s.file)
		for _, step := range slices.Concat(s.Requires, s.Steps) {
			name, _ := splitStep(step)
			visit(l.find(s, name))
		}
		done[s], path = true, path[:len(path)-1]
	}
	for _, s := range l.skills {
		visit(s)
	}
	return errs
}

// profiles returns the skills in the form that ranking and policy use. It leaves
// out, and reports, each composite whose steps are not as it expects.
func (l *library) profiles() (list []profile.Skill, stale []error) {
	for _, s := range l.skills {
		steps, err := l.steps(s, 0)
		if err != nil {
			stale = append(stale, fmt.Errorf("%s: %w", s.file, err))
			continue
		}
		list = append(list, l.export(s, steps))
	}
	return list, stale
}

// restrictingFiles returns the files without which some call would pass that does not now.
func (l *library) restrictingFiles() (files []string) {
	for _, s := range l.skills {
		if s.Profile().Protects() {
			files = append(files, s.file)
		}
		if s.schemaFile != "" {
			files = append(files, s.schemaFile)
		}
	}
	return files
}

func (l *library) export(s *skill, steps []string) profile.Skill {
	p := s.profile(func(name string) bool {
		other := l.find(s, name)
		return other != nil && other != s
	})
	return profile.Skill{File: s.file, Namespace: s.Namespace, Name: s.Name, Aliases: s.Aliases, Profile: p, Steps: steps}
}

var errTooManySteps = fmt.Errorf("has more than %d steps", maxSteps)

// steps returns the tools of a composite in order, having checked its pins.
func (l *library) steps(s *skill, depth int) ([]string, error) {
	var tools []string
	for _, step := range s.Steps {
		name, pin := splitStep(step)
		target := l.find(s, name)
		if err := checkPin(name, pin, target); err != nil {
			return nil, err
		}
		switch {
		case depth == maxSteps:
			return nil, errTooManySteps
		case target != nil && len(target.Steps) > 0:
			nested, err := l.steps(target, depth+1)
			if err != nil {
				return nil, err
			}
			tools = append(tools, nested...)
		case target != nil && target.Namespace != "":
			tools = append(tools, target.Namespace+"__"+target.Name)
		default:
			tools = append(tools, name)
		}
		if len(tools) > maxSteps {
			return nil, errTooManySteps
		}
	}
	return tools, nil
}

func splitStep(step string) (name, pin string) {
	name, pin, _ = strings.Cut(step, "@")
	return strings.TrimSpace(name), strings.TrimSpace(pin)
}

// checkPin takes the pin 2 to hold for the versions 2, v2 and 2.1.
func checkPin(name, pin string, target *skill) error {
	dotted := func(version string) string { return strings.TrimLeft(version, "vV") + "." }
	switch {
	case pin == "":
		return nil
	case target == nil || target.Version == "":
		return fmt.Errorf("stale pin %s@%s: no skill gives %s a version", name, pin, name)
	case !strings.HasPrefix(dotted(target.Version), dotted(pin)):
		return fmt.Errorf("stale pin %s@%s: %s has version %s", name, pin, target.file, target.Version)
	}
	return nil
}
