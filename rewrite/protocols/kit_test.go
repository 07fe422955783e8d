package protocols

import (
	"strings"

	"toolsift/rewrite"
	"toolsift/rewrite/framing"
)

// kit is what the tests that loop over All need of a protocol. Its streams are written as
// server-sent events, which the tests garble and then put into the protocol's own framing.
type kit struct {
	framing rewrite.Framing
	request string // declares the tool put, and has a history
	step    string // the entries of a call and its result, each before a comma
	samples func(calls int) (body, stream string)
	saying  func(pieces []string) (body, stream string)
}

// kits has those of the protocols that differ from OpenAI's and Anthropic's. Each is added by a file of its own.
var kits = map[rewrite.Protocol]kit{}

func endpointOf(p rewrite.Protocol) rewrite.Endpoint {
	if k, ok := kits[p]; ok {
		return rewrite.Endpoint{Protocol: p, Framing: k.framing}
	}
	return rewrite.Endpoint{Protocol: p, Framing: framing.SSE{}}
}

// framed returns a reply in the framing of p, if it is a stream.
func framed(p rewrite.Protocol, reply string, streamed bool) string {
	k, ok := kits[p]
	if !ok || !streamed {
		return reply
	}
	var stream strings.Builder
	for frame := range strings.SplitSeq(reply, "\n\n") {
		if name, data, found := strings.Cut(frame, "data: "); found {
			stream.WriteString(k.framing.Frame(strings.TrimSpace(strings.TrimPrefix(name, "event:")), data))
		}
	}
	return stream.String()
}
