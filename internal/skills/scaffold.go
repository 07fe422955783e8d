package skills

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"toolsift/internal/profile"
	"toolsift/rewrite"
)

// Scaffold writes a folder below dir for each tool that has no skill there, and
// returns the files that it made. It overwrites nothing, and what it writes
// says nothing about a tool until someone fills it in.
func Scaffold(dir string, tools []rewrite.Tool) (created []string, err error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	lib, errs := newLibrary(scan(dir))
	if len(errs) > 0 { // An unreadable skill might be written a second time.
		return nil, errors.Join(errs...)
	}
	list, _ := lib.profiles() // A composite that is left out describes no tool.
	existing := profile.NewSet(nil, list)
	written := map[string]bool{}
	for _, tool := range tools {
		key := profile.Key(tool.Namespace, tool.Name)
		if key == "" || written[key] || existing.HasSkill(tool.Namespace, tool.Name) {
			continue
		}
		folder, err := makeFolder(dir, tool)
		if err != nil {
			return created, err
		}
		file := filepath.Join(folder, skillName)
		if err := os.WriteFile(file, []byte(scaffold(tool)), 0o644); err != nil {
			return created, err
		}
		written[key], created = true, append(created, file)
	}
	return created, nil
}

var (
	unportable = regexp.MustCompile(`[^\pL\pN_-]+`)
	// reserved names are devices on Windows.
	reserved = regexp.MustCompile(`(?i)^(?:con|prn|aux|nul|com\d|lpt\d)$`)
)

// makeFolder makes a new folder directly below dir, whatever the tool's name holds.
func makeFolder(dir string, tool rewrite.Tool) (string, error) {
	name := tool.Name
	if tool.Namespace != "" {
		name = tool.Namespace + "__" + name
	}
	name = unportable.ReplaceAllString(name, "_")
	name = reserved.ReplaceAllString(strings.ToValidUTF8(name[:min(len(name), 100)], ""), "${0}_")
	for folder, n := name, 2; ; folder, n = name+"-"+strconv.Itoa(n), n+1 {
		path := filepath.Join(dir, folder)
		if err := os.Mkdir(path, 0o755); !errors.Is(err, fs.ErrExist) {
			return path, err
		}
	}
}

const template = `---
name: %s
%s# risk: %s   # one of read_only, write and confirm_required
# keywords: []
# requires: []
# grounded: []
---

<!-- The tool describes itself as: %s -->

<!-- Add here what that description leaves out. -->

## Use when

<!-- One situation a bullet, in your users' words. -->

## Do not use when

<!-- One situation a bullet, ending with the tool that fits: "...: use other_tool". -->

## Parameters

## Examples

<!-- One request a bullet, as a user would type it. -->

## Notes
`

func scaffold(tool rewrite.Tool) string {
	var namespace string
	if tool.Namespace != "" {
		namespace = "namespace: " + strconv.Quote(tool.Namespace) + "\n"
	}
	// Go's quoting is valid YAML, and keeps a description on the comment's line.
	description := strconv.Quote(fmt.Sprintf("%.1000s", strings.Join(strings.Fields(tool.Description), " ")))
	risk := cmp.Or(profile.AnnotatedRisk(tool.Definition), profile.Write)
	return fmt.Sprintf(template, strconv.Quote(tool.Name), namespace, risk, strings.ReplaceAll(description, ">", "&gt;"))
}
