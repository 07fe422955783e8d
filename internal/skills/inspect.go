package skills

import "toolsift/internal/profile"

// Folder is all that could be read of a folder of skills, for a linter to judge.
type Folder struct {
	// Written holds each skill as its file has it: its steps lack their pins, and
	// may be other composites.
	Written []profile.Skill
	// Loaded holds the skills as a Registry would use them.
	Loaded []profile.Skill
	// Errors would stop start-up, or leave a composite out.
	Errors []error
	// Ignored says what has no effect. Each item begins with its file.
	Ignored []string
}

// Inspect reads the skills in dir, and carries on past errors.
func Inspect(dir string) Folder {
	lib, errs := newLibrary(scan(dir))
	loaded, stale := lib.profiles()
	f := Folder{Loaded: loaded, Errors: append(errs, stale...), Ignored: lib.ignored}
	if len(lib.skills)+len(errs) == 0 {
		f.Ignored = append(f.Ignored, dir+": "+noSkills)
	}
	for _, s := range lib.skills {
		var steps []string
		for _, step := range s.Steps {
			name, _ := splitStep(step)
			steps = append(steps, name)
		}
		f.Written = append(f.Written, lib.export(s, steps))
	}
	return f
}
