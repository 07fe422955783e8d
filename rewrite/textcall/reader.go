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
	// begun is the tool of the latest call in the markup that is being read, and is
	// empty between markups. hasParameter is set once that markup has a parameter.
	begun        string
	hasParameter bool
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

// readFamily reads one markup, and notes it in the calls that it holds.
func (r *reader) readFamily() bool {
	start, first := r.at, len(r.calls)
	if !r.readMarked() && (r.at > start || !r.readBare()) {
		return false
	}
	for i := range r.calls[first:] {
		r.calls[first+i].markup = r.text[start:r.at]
	}
	r.begun, r.hasParameter = "", false
	return true
}

func (r *reader) readMarked() bool {
	for _, f := range families {
		if r.accept(f.opener) {
			return f.read(r)
		}
	}
	return false
}

// readBare reads calls that no token marks. They must be the whole reply.
func (r *reader) readBare() bool {
	if !r.opensReply || r.at > 0 {
		return false
	}
	read := r.sees("{") && !r.tools.AnswersInJSON && readBareJSON(r) || r.at == 0 && readBarePythonList(r)
	r.begun = "" // If they are malformed, they are prose.
	return read
}

// begin notes that a call of the named tool has begun.
func (r *reader) begin(name string) { r.begun = name }

// brokeInCall reports whether markup that could not be read had begun to call a
// declared tool, and did not simply go on as prose about its first tag.
func (r *reader) brokeInCall() bool {
	return r.begun != "" && (r.hasParameter || r.sees("<") || r.sees("]") || r.atEnd()) && r.tools.Declares(r.begun)
}

// add notes a call, and reports whether it has a name and there is room for it.
func (r *reader) add(call writtenCall) bool {
	r.calls = append(r.calls, call)
	r.parameters += len(call.parameters)
	r.begin(call.name)
	if len(r.calls) > maxCalls || r.parameters > maxParameters {
		r.begun = ""
	}
	return r.begun != ""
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

// toolName is like name, and begins a call.
func (r *reader) toolName() string {
	r.begin(r.name())
	return r.begun
}

// attribute reads name="value".
func (r *reader) attribute(name string) (value string, ok bool) {
	if !r.accept(name) {
		return "", false
	}
	return r.quotedAfter("=")
}

// quotedAfter reads a separator, and a name in double quotes.
func (r *reader) quotedAfter(separator string) (name string, ok bool) {
	if !r.accept(separator) || !r.accept(`"`) {
		return "", false
	}
	return r.key(`"`)
}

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
	r.reachedEnd, r.hasParameter = r.reachedEnd || !ok, true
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
