package schema

import (
	"encoding/json"
	"fmt"

	"toolsift/internal/guard/schema/jsontree"
)

// Limits on a schema. The library's compiler cannot be stopped, so its work is
// estimated first: it pays the document's weight about twice, and once more for
// each subschema that it has to search for.
const (
	maxBytes        = 4 << 20
	maxNesting      = 128
	maxSubschemas   = 20_000
	maxPatternsSize = 16 << 20   // This many bytes may be held once they are compiled.
	maxWork         = 50_000_000 // This takes a second or two.
)

// weigh estimates the work of one pass over doc, which lies depth levels down a
// path of that many bytes. The library spells out the path of every subschema,
// and the cost of an error grows steeply with its depth.
func weigh(doc any, depth, path int) (int, error) {
	if depth > maxNesting {
		return 0, fmt.Errorf("the schema is nested more than %d levels deep", maxNesting)
	}
	const leastWeight = 16
	weight := leastWeight + path + depth*depth*depth/8
	var err error
	add := func(child any, step int) {
		if err == nil {
			var w int
			w, err = weigh(child, depth+1, path+step)
			weight += w
		}
	}
	switch doc := doc.(type) {
	case json.Number:
		if !jsontree.NumberInRange(string(doc)) {
			return 0, fmt.Errorf("the schema's number %.20s is too large to compute with", doc)
		}
	case []any:
		for _, item := range doc {
			add(item, 2)
		}
	case object:
		id, _ := doc["$id"].(string)
		bareID, _ := doc["id"].(string)
		for key, member := range doc {
			add(member, 1+len(key)+len(id)+len(bareID))
		}
	}
	return weight, err
}
