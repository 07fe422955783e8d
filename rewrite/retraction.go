package rewrite

import (
	"net/url"

	"github.com/tidwall/gjson"
)

// Retractions returns the paths, relative to the request's own, whose deletion
// takes out of a UpstreamHistory history what t put there and the client did not get.
// With all set, the client got nothing of t. A call that stays unanswered blocks
// the conversation: https://community.openai.com/t/how-to-handle-hanging-connection-conditions/1361157.
func (r *Request) Retractions(t *Turn, all bool) []string {
	conversation := r.body.get("conversation")
	id := conversation.Str + conversation.Get("id").Str
	var paths []string
	dropped := t.dropped()
	for slot, item := range t.parts {
		if itemID := gjson.Get(item, "id").Str; itemID != "" && (all || dropped[slot]) {
			paths = append(paths, "conversations/"+url.PathEscape(id)+"/items/"+url.PathEscape(itemID))
		}
	}
	return paths
}
