package terms

import (
	"regexp"
	"strings"
)

var (
	// pathLike matches a run of the characters of paths that has a separator.
	pathLike = regexp.MustCompile(`[\w.~-]*[/\\][\w.~/\\-]*`)
	// webAddress matches the start of such a run if that is a host.
	webAddress = regexp.MustCompile(`^(//|[\w-]+\.\w)`)
)

// WithoutFolders returns text with each path of a file cut to the file's name.
// The folders of "billing/html/notes.txt" say where a file is, and not what is
// to be done with it. Web addresses stay whole, because a host often names a tool.
func WithoutFolders(text string) string {
	if !strings.ContainsAny(text, `/\`) {
		return text
	}
	return pathLike.ReplaceAllStringFunc(text, func(path string) string {
		name := path[strings.LastIndexAny(path, `/\`)+1:]
		if webAddress.MatchString(path) || !fileName.MatchString(name) {
			return path
		}
		return name
	})
}
