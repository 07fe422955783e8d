package status

import (
	"time"

	"toolsift/internal/telemetry"
	"toolsift/internal/telemetry/recent"
)

const (
	// recentBytes bounds the memory of recent requests.
	recentBytes = 16 << 20
	// maxMentions is the length of each list of them, and maxMentionedTools that of the tools in a mention.
	maxMentions, maxMentionedTools = 10, 5
)

// recentLists mention the latest requests of this process, by what happened in them.
type recentLists struct {
	Misses   []mention `json:"misses"`
	Repairs  []mention `json:"repairs"`
	Refusals []mention `json:"refused_tools"`
	Latest   []mention `json:"latest"`
}

// mention points to the page of a request.
type mention struct {
	ID      string            `json:"id"`
	Time    time.Time         `json:"time"`
	Outcome telemetry.Outcome `json:"outcome"`
	// Tools are those that were missed, repaired, refused or called.
	Tools []string `json:"tools,omitempty"`
}

func newRecentLists(requests []*recent.Request) recentLists {
	list := func(event recent.Events) []mention {
		mentions := []mention{}
		for _, r := range requests {
			if len(mentions) < maxMentions && r.Events&event == event {
				tools := r.Tools(event)
				mentions = append(mentions, mention{r.ID, r.Start.UTC(), r.Outcome, tools[:min(len(tools), maxMentionedTools)]})
			}
		}
		return mentions
	}
	return recentLists{list(recent.Miss), list(recent.Repair), list(recent.Refusal), list(0)}
}

// titledList is one of the recentLists as the page has it.
type titledList struct {
	Title, About string
	Mentions     []mention
}

// Titled returns the lists for the page.
func (l recentLists) Titled() []titledList {
	return []titledList{
		{"Recent misses", "The model searched, or wanted a tool that was held back.", l.Misses},
		{"Recent repairs", "A call was invalid, or the model was asked again.", l.Repairs},
		{"Recently refused tools", "By policy, or by the upstream.", l.Refusals},
		{"Latest requests", "With the tools that were called. Any other is at /requests/ID, with the id from the log or from X-Toolsift-Request-Id.", l.Latest},
	}
}
