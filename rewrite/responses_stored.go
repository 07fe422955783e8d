package rewrite

import (
	"bufio"
	"bytes"
	"cmp"
	"io"
	"slices"

	"github.com/tidwall/gjson"
)

// StoredReply is a response object that the client fetches by its id.
type StoredReply string

// PeekStoredReply returns the object that opens the stream of a stored response,
// and the stream from its start. It reads at most limit bytes to find the object.
func PeekStoredReply(stream io.Reader, limit int) (StoredReply, io.Reader, error) {
	var read bytes.Buffer
	events := eventReader{bufio.NewReader(io.TeeReader(io.LimitReader(stream, int64(limit)), &read)), limit}
	for {
		e, err := events.next()
		if err != nil {
			return "", nil, err
		}
		if e.data != "" {
			return StoredReply(gjson.Get(e.data, "response").Raw), io.MultiReader(&read, stream), nil
		}
	}
}

// HasCalls reports whether the response holds anything that the application may run.
func (s StoredReply) HasCalls() bool {
	return slices.ContainsFunc(elements(gjson.Get(string(s), "output")), isCallItem)
}

// Request returns the body of a request with the model and the tools that the response
// echoes. It continues the response, so it has the history that is known under id.
func (s StoredReply) Request(id string) []byte {
	body := `{"input":[],"previous_response_id":` + quote(id)
	for _, key := range []string{"model", "tools", "background"} {
		body += `,"` + key + `":` + cmp.Or(gjson.Get(string(s), key).Raw, "null")
	}
	return []byte(body + "}")
}
