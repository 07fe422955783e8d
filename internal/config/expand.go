package config

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"toolsift/internal/state"
)

var (
	// A URL's password or query may hold a dollar sign, so there a variable needs its braces.
	variableInURL  = regexp.MustCompile(`\$\{(\w+)\}`)
	variableInPath = regexp.MustCompile(`\$\{(\w+)\}|\$([A-Za-z_]\w*)`)
	// placeholder matches what another program should have replaced: a shell's other
	// forms, and those of Kubernetes, of templates and of Windows.
	placeholder = regexp.MustCompile(`\$[{(]|\{\{|^%\w+%|^~[^/\\]`)

	errPlaceholder = errors.New("holds a placeholder that nothing has replaced; a setting may have only ${NAME} and ~/")
)

// resolve expands each setting that is a path or a URL, and takes the file's
// relative paths from its folder. It returns the key to blame for an error.
func (l *loader) resolve(getenv func(string) string) (key string, err error) {
	c := &l.config
	values := map[string]*string{
		"upstream": &c.Upstream, "skills": &c.Skills, "state": &c.State, "trace.file": &c.Trace.File,
		"embeddings.url": &c.Embeddings.URL, "embeddings.model": &c.Embeddings.Model,
	}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if *values[key], err = expand(*values[key], getenv); err != nil {
			return key, err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.Upstreams)) {
		if c.Upstreams[name], err = expand(c.Upstreams[name], getenv); err != nil {
			return "upstreams", err
		}
	}
	paths := []string{"skills", "trace.file"}
	if state.IsFolder(c.State) {
		paths = append(paths, "state")
	}
	for _, key := range paths {
		if path, folder := values[key], l.folders[key]; folder != "" && *path != "" && !filepath.IsAbs(*path) {
			*path = filepath.Join(folder, *path)
		}
	}
	return "", nil
}

// expand replaces the variables in a path or a URL, and a leading ~. Left as they
// are, they would name a new folder, and replicas would share nothing. An error
// does not quote the text, which may hold a key.
func expand(text string, getenv func(string) string) (expanded string, err error) {
	variable := variableInPath
	if strings.Contains(text, "://") {
		variable = variableInURL
	}
	if placeholder.MatchString(variable.ReplaceAllString(text, "/")) {
		return "", errPlaceholder
	}
	text = variable.ReplaceAllStringFunc(text, func(reference string) string {
		name := strings.Trim(reference, "${}")
		value := strings.TrimSpace(getenv(name))
		if value == "" {
			err = fmt.Errorf("the variable %s is not set", name)
		}
		return value
	})
	if rest, ok := strings.CutPrefix(text, "~"); ok && err == nil {
		home, err := os.UserHomeDir()
		return filepath.Join(home, rest), err
	}
	return text, err
}
