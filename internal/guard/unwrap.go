package guard

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"toolsift/internal/guard/schema/jsontree"
)

// maxEncodings is how many times the arguments may have been quoted as a whole.
const maxEncodings = 3

// call is a call's arguments on their way through mending.
type call struct {
	text     string
	root     *jsontree.Value // It is the tree of text.
	mends    []Mend
	guesses  []string // These describe the mends that did more than respell, as guessFault takes them.
	maxDepth int
}

func (c *call) note(m Mend) {
	if !slices.Contains(c.mends, m) {
		c.mends = append(c.mends, m)
	}
}

// guess notes a mend that may change what the call means.
func (c *call) guess(m Mend, change string) {
	c.note(m)
	c.guesses = append(c.guesses, change)
}

func parseObject(text string, maxDepth int) (*jsontree.Value, error) {
	if strings.TrimSpace(text) == "" {
		return nil, errors.New("they are empty")
	}
	root, err := jsontree.Parse(text, maxDepth)
	if err == nil && root.Kind != jsontree.Object {
		return root, fmt.Errorf("they are a JSON %s", root.Kind)
	}
	return root, err
}

// unwrap finds the one JSON object that the text holds, and parses it.
func (c *call) unwrap() (err error) {
	for encodings := 0; ; encodings++ {
		if c.root, err = parseObject(c.text, c.maxDepth); err == nil {
			return nil
		}
		if err := c.tidy(); err != nil {
			return err
		}
		c.root, err = parseObject(c.text, c.maxDepth)
		if c.root == nil || c.root.Kind != jsontree.String || encodings == maxEncodings {
			return err
		}
		c.text = c.root.Text
		c.note(MendEncoding)
	}
}

var (
	openingFence = regexp.MustCompile("^`+(?i:json[c5]?|javascript|js|python)?\\s*")
	spaceEscapes = strings.NewReplacer(`\n`, "", `\r`, "", `\t`, "")
)

// tidy reduces the text to one well-formed JSON value.
func (c *call) tidy() error {
	text := strings.TrimLeft(c.text, " \t\r\n")
	if rest := strings.TrimSpace(text); rest == "" || rest == "null" {
		c.text = "{}"
		c.note(MendEmpty)
		return nil
	}
	if fence := openingFence.FindString(text); fence != "" {
		text = text[len(fence):]
		c.note(MendFence)
	}
	end, fixes, err := jsontree.Scan(text, c.maxDepth)
	if err != nil {
		converted, ok := fromPython(text, c.maxDepth)
		if !ok {
			return err
		}
		text, end, fixes = converted, len(converted), nil
		c.note(MendPython)
	}
	tail := strings.TrimSpace(text[end:])
	if tail != "" && strings.TrimSpace(spaceEscapes.Replace(tail)) == "" {
		tail = ""
		c.note(MendPunctuation)
	}
	if slices.Contains(c.mends, MendFence) {
		tail = strings.TrimSpace(strings.TrimLeft(tail, "`"))
	}
	if tail != "" {
		if text[0] != '{' || !isProse(tail) {
			return fmt.Errorf("the first value is followed by %.20q; make a separate call for each object", tail)
		}
		c.guess(MendProse, "without the text after its object")
	}
	if fixes != nil {
		c.note(MendPunctuation)
	}
	c.text = jsontree.Apply(text[:end], fixes)
	return nil
}

// isProse reports whether the text after an object holds nothing that could be
// more of the arguments, or a second call.
func isProse(tail string) bool {
	return !strings.ContainsAny(tail, `{}[]":=`) && tail[0] != ',' && !json.Valid([]byte(tail))
}
