package rewrite

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	// placeOfTool matches a path to an entry of the tool list, and to a member of that entry.
	// The first group is set for a list inside the history, and the last for Bedrock's form, which counts from 1.
	placeOfTool = regexp.MustCompile(`([\d\]]\.)?\b(?:tools|functions|function_?[dD]eclarations)(?:[\[./]|\\?",(?: ?\\?"[^"]*",)* ?)(\d+)` +
		`(?:\]?\.(?:tools|function_?[dD]eclarations)[\[.](\d+))?(\.member\b)?`)
	// nameOfTool matches the ways in which a message gives a tool's name.
	nameOfTool = regexp.MustCompile("(?i)\\b(?:function|tool)(?: name)?[ :=]+['\"`]([^'\"`]+)['\"`]|\\b(?:function|tool) ([\\w.-]+)|([\\w.-]+): ")
)

// Sent is an upstream request as its errors see it: with other tools than the
// client's, in other places and under other names.
type Sent struct {
	client, sent *Request
	original     func(alias string) string
}

// ReadSent reads a request that r has written. original returns the client's name for a tool in it.
func (r *Request) ReadSent(out Outgoing, original func(alias string) string) *Sent {
	sent, err := r.reread(out)
	if err != nil {
		sent = &Request{Toolset: &Toolset{}}
	}
	if out.Restore != nil {
		for i, tool := range sent.Toolset.Tools {
			call := out.Restore(Call{Name: tool.Name})
			sent.Toolset.Tools[i].Namespace, sent.Toolset.Tools[i].Name = call.Namespace, call.Name
		}
	}
	return &Sent{r, sent, original}
}

// reread reads a request that r has written, which needs no limits of its own.
func (r *Request) reread(out Outgoing) (*Request, error) {
	const deepest = 1 << 20
	return Endpoint{Protocol: r.Protocol, Framing: r.Framing}.ReadRequest([]byte(out.Body.String()), Limits{Depth: deepest, Tools: math.MaxInt32}, nil)
}

// Tools returns the client's own definitions of the tools that were sent.
func (s *Sent) Tools() []Tool {
	sent := map[[2]string]bool{}
	for _, tool := range slices.Concat(s.sent.Toolset.Tools, s.sent.Inline) {
		sent[[2]string{tool.Namespace, s.original(tool.Name)}] = true
	}
	return slices.DeleteFunc(slices.Concat(s.client.Toolset.Tools, s.client.Inline), func(tool Tool) bool {
		return tool.Withdrawn || !sent[[2]string{tool.Namespace, tool.Name}]
	})
}

// Culprit returns the client's tool that an error names, by its place or its name.
func (s *Sent) Culprit(e *Error) (Tool, bool) {
	for _, match := range placeOfTool.FindAllStringSubmatch(e.Message+" "+e.Raw, 4) {
		if position, ok := s.locate(match); ok {
			return s.client.Toolset.Tools[position], true
		}
	}
	tools := s.Tools()
	for _, match := range nameOfTool.FindAllStringSubmatch(e.Message, 16) {
		name := s.original(cmp.Or(match[1:]...))
		// A plain word, such as "schema" or "error", names a tool only in quotes.
		isWord := match[1] == "" && !strings.ContainsAny(name, "_-.")
		if i := slices.IndexFunc(tools, func(tool Tool) bool { return tool.Name == name }); i >= 0 && !isWord {
			return tools[i], true
		}
	}
	return Tool{}, false
}

// Relocate returns the text of an error with each place in the sent list replaced by that in the client's.
func (s *Sent) Relocate(text string) string {
	return placeOfTool.ReplaceAllStringFunc(text, func(path string) string {
		match := placeOfTool.FindStringSubmatch(path)
		position, ok := s.locate(match)
		if !ok {
			return path
		}
		at := placeOfTool.FindStringSubmatchIndex(path)
		place := s.client.Toolset.places()[position]
		put := func(group, n int) { path = path[:at[2*group]] + strconv.Itoa(n) + path[at[2*group+1]:] }
		switch {
		case match[3] != "" && place.member >= 0:
			put(3, place.member)
			put(2, place.entry)
		case match[3] != "" && number(match[2]) == 0:
			put(3, place.entry)
		case match[4] != "":
			put(2, place.entry+1)
		default:
			put(2, place.entry)
		}
		return path
	})
}

// locate returns the position in the client's list of the tool that a match of placeOfTool leads to.
func (s *Sent) locate(match []string) (int, bool) {
	want := place{number(match[2]), -1}
	if match[4] != "" {
		want.entry--
	}
	if match[3] != "" {
		want.member = number(match[3])
	}
	places := s.sent.Toolset.places()
	i := slices.Index(places, want)
	if i < 0 && want.member >= 0 {
		// A gateway has put a flat list into one group, or each tool into its own.
		i = slices.Index(places, place{want.entry + want.member, -1})
	}
	if i < 0 || match[1] != "" {
		return 0, false
	}
	sent := s.sent.Toolset.Tools[i]
	name := s.original(sent.Name)
	position := slices.IndexFunc(s.client.Toolset.Tools, func(tool Tool) bool { return tool.Name == name && tool.Namespace == sent.Namespace })
	return position, position >= 0
}

// place is where a tool stands in its list. member is -1 outside a group.
type place struct{ entry, member int }

func (s *Toolset) places() []place {
	places := make([]place, len(s.Tools))
	last := place{-1, -1}
	for i, tool := range s.Tools {
		switch {
		case tool.group == 0:
			last = place{last.entry + 1 + tool.skipped, -1}
		case i > 0 && tool.group == s.Tools[i-1].group:
			last.member++
		default:
			last = place{last.entry + 1, 0}
		}
		places[i] = last
	}
	return places
}
