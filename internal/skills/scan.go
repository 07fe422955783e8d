package skills

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"toolsift/internal/text/textfile"
	"toolsift/internal/text/watch"
)

const (
	skillName  = "SKILL.md"
	schemaName = "schema.json"

	maxFileBytes = 256 << 10
)

// source is the text of one skill's files.
type source struct {
	folder             string // It is the folder's name, without its path.
	file, text         string
	schemaFile, schema string
}

// snapshot is a registry's files at one moment.
type snapshot struct {
	dir     string
	sources []source
	folders map[string]bool // It has the real path of each folder that was read.
	errs    []error
}

// scan reads every skill below dir, in lexical order, following links and
// skipping hidden names. It resolves dir and a ConfigMap's ..data link once, so
// that a swap in mid-scan cannot mix two versions.
func scan(dir string) *snapshot {
	s := &snapshot{dir: dir, folders: map[string]bool{}}
	root := dir
	if data, err := filepath.EvalSymlinks(filepath.Join(dir, "..data")); err == nil {
		root = data
	}
	s.note(s.readFolder(dir, root, false))
	return s
}

// Equal reports whether the files were the same.
func (s *snapshot) Equal(other *snapshot) bool {
	return slices.Equal(s.sources, other.sources) &&
		slices.EqualFunc(s.errs, other.errs, func(a, b error) bool { return a.Error() == b.Error() })
}

// Places has the folders that were read, and the root: a ConfigMap's ..data link is
// swapped in it, and it may itself be swapped.
func (s *snapshot) Places() watch.Places {
	root, _ := filepath.Abs(s.dir) // Without a working folder there is nothing to read either.
	return watch.Places{Names: []string{root}, Folders: append(slices.Sorted(maps.Keys(s.folders)), root)}
}

func (s *snapshot) hasAll(files []string) bool {
	has := map[string]bool{}
	for _, src := range s.sources {
		has[src.file], has[src.schemaFile] = true, true
	}
	return !slices.ContainsFunc(files, func(file string) bool { return !has[file] })
}

func (s *snapshot) note(err error) {
	if err != nil {
		s.errs = append(s.errs, err)
	}
}

// readFolder reads the folder at path, which messages call shown.
func (s *snapshot) readFolder(shown, path string, inSkill bool) error {
	path, err := filepath.EvalSymlinks(path)
	if err == nil {
		path, err = filepath.Abs(path)
	}
	if err != nil || s.folders[path] {
		return err
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return err
	}
	s.folders[path] = true
	var files, folders []string
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		info, err := os.Stat(filepath.Join(path, entry.Name()))
		switch {
		case err != nil:
			s.note(err)
		case info.IsDir():
			folders = append(folders, entry.Name())
		case info.Mode().IsRegular():
			files = append(files, entry.Name())
		}
	}
	isSkill, err := s.readSkill(shown, path, files, inSkill)
	for _, name := range folders {
		s.note(s.readFolder(filepath.Join(shown, name), filepath.Join(path, name), inSkill || isSkill))
	}
	return err
}

// readSkill adds the skill among a folder's files, if there is one.
func (s *snapshot) readSkill(shown, path string, files []string, inSkill bool) (found bool, err error) {
	src := source{folder: filepath.Base(shown)}
	var stray string
	for _, name := range files {
		lower := strings.ToLower(strings.TrimSpace(name))
		switch {
		case strings.EqualFold(lower, skillName) && src.file != "", lower == schemaName && src.schemaFile != "":
			err = fmt.Errorf("%s: its name differs from another file's only in letter case", filepath.Join(shown, name))
		case strings.EqualFold(lower, skillName):
			src.file = filepath.Join(shown, name)
			src.text, err = readFile(filepath.Join(path, name))
		case lower == schemaName:
			src.schemaFile, stray = filepath.Join(shown, name), name
			src.schema, err = readFile(filepath.Join(path, name))
		case strings.HasPrefix(lower, "skill.") || lower == "skills.md":
			stray = name
		}
		if err != nil {
			return false, err
		}
	}
	if src.file != "" {
		s.sources = append(s.sources, src)
	} else if stray != "" && !inSkill {
		err = fmt.Errorf("%s: has %s but no %s", shown, stray, skillName)
	}
	return src.file != "", err
}

func readFile(path string) (string, error) {
	if info, err := os.Stat(path); err == nil && info.Size() > maxFileBytes {
		return "", fmt.Errorf("%s: larger than the limit of %d KiB", path, maxFileBytes>>10)
	}
	return textfile.Read(path)
}
