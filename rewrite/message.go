package rewrite

// Role says who wrote a message.
type Role int

// The roles. A tool's output is always a Result, even where a protocol files
// it under the user.
const (
	System Role = iota
	User
	Assistant
	Result
)

// Message is one step of a conversation.
type Message struct {
	Role   Role
	Text   string
	Calls  []Call
	Opaque bool // it also holds an image, audio or a file
	// NoteID is set if the client refers to a Turn's Note in place of its text.
	NoteID string
	// Mark is MarkCalls of its Calls if the request has OptionalIDs, and otherwise zero.
	Mark uint64
	// Breaks are the offsets in Text at which a user's second and later text parts begin.
	Breaks []int
}

// Paragraphs joins two texts, of which the first may be empty.
func Paragraphs(first, second string) string {
	if first == "" {
		return second
	}
	return first + "\n\n" + second
}
