package report

import (
	"cmp"
	"slices"

	"toolsift/cmd/proxy/internal/explain"
	"toolsift/internal/telemetry/trace"
	"toolsift/routing"
)

// Tool is the record of one tool. Each count is of requests.
type Tool struct {
	Name      string `json:"name"`
	Declared  int    `json:"declared"`
	Sent      int    `json:"sent"` // The tool was sent on the first try.
	Called    int    `json:"called"`
	Missed    int    `json:"missed"`    // It was called and had not been sent.
	Corrected int    `json:"corrected"` // The user's next message was a correction.
	Repaired  int    `json:"repaired"`  // A call of it had a fault.

	CallRate       float64 `json:"call_rate"`       // This is Called over Declared.
	MissRate       float64 `json:"miss_rate"`       // This is Missed over Called.
	UnusedRate     float64 `json:"unused_rate"`     // This share of Sent did not call the tool.
	CorrectionRate float64 `json:"correction_rate"` // This is Corrected over Called.
	RepairRate     float64 `json:"repair_rate"`     // This is Repaired over the requests in which the model tried the tool.

	LostBy map[explain.Layer]int `json:"lost_by,omitempty"`
	Faults []Fault               `json:"faults,omitempty"` // The commonest comes first.

	invalid int // It counts the requests in which every call of the tool had a fault.
	faults  map[Fault]int
}

// Fault counts one kind of fault in one parameter.
type Fault struct {
	Parameter string `json:"parameter,omitempty"`
	Kind      string `json:"kind"`
	Count     int    `json:"count"`
}

func (t *Tool) addFault(repair trace.Repair) {
	if t.faults == nil {
		t.faults = map[Fault]int{}
	}
	t.faults[Fault{Parameter: repair.Parameter, Kind: repair.Fault}]++
}

func (t *Tool) finish(name string) {
	t.Name = name
	t.CallRate = share(t.Called, t.Declared)
	t.MissRate = share(t.Missed, t.Called)
	t.UnusedRate = share(t.Sent-(t.Called-t.Missed), t.Sent)
	t.CorrectionRate = share(t.Corrected, t.Called)
	t.RepairRate = share(t.Repaired, max(t.Called, t.Repaired))
	for fault, count := range t.faults {
		fault.Count = count
		t.Faults = append(t.Faults, fault)
	}
	slices.SortFunc(t.Faults, func(a, b Fault) int {
		return cmp.Or(b.Count-a.Count, cmp.Compare(a.Parameter, b.Parameter), cmp.Compare(a.Kind, b.Kind))
	})
}

// share stays between 0 and 1 even if the trace starts in mid-conversation.
func share(part, whole int) float64 {
	if whole == 0 {
		return 0
	}
	return min(max(float64(part)/float64(whole), 0), 1)
}

func lostBy(record trace.Record, name string) explain.Layer {
	loss := explain.Loss{Unmatched: record.Evidence == routing.NoMatch.String()}
	for _, c := range record.Candidates {
		if c.Name == name {
			loss.KeywordRank, loss.EmbeddingRank, loss.Picked = c.Keywords.Rank, c.Embeddings.Rank, c.Picked
		}
		if c.Picked {
			loss.Picks++
		}
		loss.Embedded = loss.Embedded || c.Embeddings.Rank > 0
	}
	return loss.Layer()
}
