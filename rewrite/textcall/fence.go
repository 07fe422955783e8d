package textcall

import "strings"

// fence follows the code fences of Markdown that arrives in pieces:
// https://spec.commonmark.org/0.31.2/#fenced-code-blocks. A fence may be
// indented by any amount, as it is in a list.
type fence struct {
	opening run // It is zero outside a fence.

	// These describe the current line.
	leading  run
	runEnded bool
	hasText  bool // Something other than white space follows the leading run.
}

// run is a row of backticks or of tildes.
type run struct {
	mark   byte
	length int
}

const shortestFence = 3

// isOpen reports whether the next byte is in a fence, or on the line that opens one.
func (f *fence) isOpen() bool { return f.opening.length > 0 || f.leading.length >= shortestFence }

func (f *fence) write(text string) {
	for i := 0; i < len(text); i++ {
		if f.hasText && f.leading.length < shortestFence {
			rest := strings.IndexByte(text[i:], '\n')
			if rest < 0 {
				return
			}
			i += rest
		}
		f.writeByte(text[i])
	}
}

func (f *fence) writeByte(c byte) {
	switch {
	case c == '\n':
		f.endLine()
	case c == ' ' || c == '\t' || c == '\r':
		f.runEnded = f.runEnded || f.leading.length > 0
	case !f.runEnded && (c == '`' || c == '~') && (f.leading.length == 0 || c == f.leading.mark):
		f.leading = run{c, f.leading.length + 1}
	default:
		f.runEnded, f.hasText = true, true
		if c == '`' && f.leading.mark == '`' {
			f.leading = run{} // The line has inline code.
		}
	}
}

func (f *fence) endLine() {
	opening := f.opening
	switch {
	case f.leading.length < shortestFence:
	case opening.length == 0:
		opening = f.leading
	case !f.hasText && f.leading.mark == opening.mark && f.leading.length >= opening.length:
		opening = run{}
	}
	*f = fence{opening: opening}
}
