package responses

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"toolsift/rewrite"
	"toolsift/rewrite/internal/rawjson"
)

// storedID returns the id of the stored response that a request fetches, or "" if it fetches none.
func storedID(method, urlPath string) string {
	dir, id := path.Split(urlPath)
	if method == http.MethodPost && strings.EqualFold(id, "cancel") {
		dir, id = path.Split(path.Dir(urlPath))
	} else if method != http.MethodGet {
		return ""
	}
	if !strings.EqualFold(path.Base(dir), "responses") {
		return ""
	}
	return id
}

// store is the rewrite.ReplyStore of responses.
type store struct{}

// Target has a stream read from its start, since half a call cannot be checked.
func (store) Target(u url.URL, replyID, storedID string) (target *url.URL, seenEvents int) {
	const resume = "starting_after"
	u.Path = strings.Replace(u.Path, "/"+replyID, "/"+storedID, 1)
	query := u.Query()
	last, err := strconv.Atoi(query.Get(resume))
	if err != nil {
		return &u, 0 // If there is a value, the upstream says what is wrong with it.
	}
	query.Del(resume)
	u.RawQuery = query.Encode()
	return &u, last + 1
}

func (store) Opening(e rewrite.Event) string { return gjson.Get(e.Data, "response").Raw }

func (store) HasCalls(response string) bool {
	return slices.ContainsFunc(rawjson.Elements(gjson.Get(response, "output")), isCallItem)
}

func (store) Request(response, id string) []byte {
	body := fmt.Appendf(nil, `{"input":[],"previous_response_id":%s`, rawjson.Quote(id))
	for _, key := range []string{"model", "tools", "background"} {
		body = fmt.Appendf(body, `,%q:%s`, key, cmp.Or(gjson.Get(response, key).Raw, "null"))
	}
	return append(body, '}')
}

// Retractions names items of a conversation. A call that stays there unanswered blocks it:
// https://community.openai.com/t/how-to-handle-hanging-connection-conditions/1361157.
func (r *codec) Retractions(t *rewrite.Turn, all bool) []string {
	conversation := r.Body.Get("conversation")
	id := conversation.Str + conversation.Get("id").Str
	var paths []string
	dropped := droppedItems(t)
	for slot, item := range t.Parts {
		if itemID := gjson.Get(item, "id").Str; itemID != "" && (all || dropped[slot]) {
			paths = append(paths, "conversations/"+url.PathEscape(id)+"/items/"+url.PathEscape(itemID))
		}
	}
	return paths
}
