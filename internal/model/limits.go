package model

// Limits are the most that an upstream takes in one request for a model. A
// field that is 0 is unknown.
type Limits struct {
	// MaxTools is the length of the tool list, and MaxDescription the characters
	// in the description of one tool.
	MaxTools, MaxDescription int
	// ContextWindow is the tokens of the prompt and the output together.
	ContextWindow int
	// RefusedPrompt is the size in bytes of a prompt that was refused as too large.
	RefusedPrompt int
	// RefusedList is the size in bytes of a tool list that was refused, for any
	// cause, when toolsift had sent more tools than the request needed.
	RefusedList int
}

// Tightened returns the lower of each limit that l and other know.
func (l Limits) Tightened(other Limits) Limits {
	lower := func(a, b int) int {
		if a == 0 || b == 0 {
			return a + b
		}
		return min(a, b)
	}
	return Limits{
		MaxTools:       lower(l.MaxTools, other.MaxTools),
		MaxDescription: lower(l.MaxDescription, other.MaxDescription),
		ContextWindow:  lower(l.ContextWindow, other.ContextWindow),
		RefusedPrompt:  lower(l.RefusedPrompt, other.RefusedPrompt),
		RefusedList:    lower(l.RefusedList, other.RefusedList),
	}
}
