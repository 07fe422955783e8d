package textcall

import "strings"

const space = " \t\r\n"

// These bound the work on one reply. Markup past them stays text.
const (
	maxDepth      = 512
	maxCalls      = 1024
	maxParameters = 4096
)

// reader reads markup from the start of a text, which may still grow. Its
// methods skip white space before what they read. Those that return false leave
// the reader where the markup went wrong.
type reader struct {
	text       string
	tools      *Tools
	opensReply bool // Only white space comes before the text.

	at int
	// reachedEnd is set once an outcome has depended on where the text ends.
	// Otherwise more text would not change it.
	reachedEnd bool
	calls      []writtenCall
	parameters int
}

// readAll reports whether the whole text is calls.
func (r *reader) readAll() bool {
	if !r.readFamily() {
		return false
	}
	for !r.atEnd() {
		if !r.accept(endTokens...) && !r.readFamily() {
			return false
		}
	}
	return len(r.calls) > 0
}

func (r *reader) readFamily() bool {
	for _, f := range families {
		if r.accept(f.opener) {
			return f.read(r)
		}
	}
	return r.opensReply && r.at == 0 && readBarePythonList(r)
}

// add notes a call, and reports whether it has a name and there is room for it.
func (r *reader) add(call writtenCall) bool {
	r.calls = append(r.calls, call)
	r.parameters += len(call.parameters)
	return call.name != "" && len(r.calls) <= maxCalls && r.parameters <= maxParameters
}

// rest returns the text from the next byte that is not white space.
func (r *reader) rest() string {
	rest := strings.TrimLeft(r.text[r.at:], space)
	r.at = len(r.text) - len(rest)
	return rest
}

func (r *reader) atEnd() bool {
	ended := r.rest() == ""
	r.reachedEnd = r.reachedEnd || ended
	return ended
}

// sees reports whether token comes next.
func (r *reader) sees(token string) bool {
	rest := r.rest()
	if len(rest) < len(token) && strings.HasPrefix(token, rest) {
		r.reachedEnd = true
	}
	return strings.HasPrefix(rest, token)
}

// accept reads the first of the tokens that comes next, if one does.
func (r *reader) accept(tokens ...string) bool {
	for _, token := range tokens {
		if r.sees(token) {
			r.at += len(token)
			return true
		}
	}
	return false
}

// close reads the last token of a family's markup. That may be missing at the
// end of the text, since servers strip the token at which they stop.
func (r *reader) close(token string) bool { return r.accept(token) || r.atEnd() }

// word reads up to white space or one of the bytes in stops.
func (r *reader) word(stops string) string {
	rest := r.rest()
	length := strings.IndexAny(rest, space+stops)
	if length < 0 {
		length, r.reachedEnd = len(rest), true
	}
	r.at += length
	return rest[:length]
}

// name reads the name of a tool.
func (r *reader) name() string { return r.word("<>[](){}\"'`,=") }

// key reads the name of a parameter, which may have spaces, and the token after it.
func (r *reader) key(closer string) (key string, ok bool) {
	rest := r.rest()
	length := strings.IndexAny(rest, "\n<>\""+closer[:1])
	if length < 0 {
		length, r.reachedEnd = len(rest), true
	}
	r.at += length
	key = strings.TrimRight(rest[:length], space)
	return key, key != "" && r.accept(closer)
}

// until reads up to and including closer, and returns all before it, white space too.
func (r *reader) until(closer string) (text string, ok bool) {
	text, after, ok := strings.Cut(r.text[r.at:], closer)
	r.at = len(r.text) - len(after)
	r.reachedEnd = r.reachedEnd || !ok
	return text, ok
}

// list reads items that are separated by commas, and the token after them.
func (r *reader) list(closer string, readItem func() bool) bool {
	for !r.accept(closer) {
		if !readItem() || !r.accept(",") && !r.sees(closer) {
			return false
		}
	}
	return true
}
