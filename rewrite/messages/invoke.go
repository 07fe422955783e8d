package messages

import (
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"toolsift/rewrite"
	"toolsift/rewrite/framing"
	"toolsift/rewrite/internal/bedrock"
	"toolsift/rewrite/internal/rawjson"
)

// invoke is Messages on Bedrock's InvokeModel. Only its path names the model and asks for
// a stream, its betas are in the body, and its frames and its errors are Amazon's.
// https://docs.aws.amazon.com/bedrock/latest/userguide/model-parameters-anthropic-claude-messages.html
type invoke struct{ protocol }

// routeInvoke leaves out the models whose ids name another vendor, as "amazon.nova-pro-v1:0"
// does. The id of a provisioned model or of an application's profile names none.
func routeInvoke(model, verb string) (rewrite.Endpoint, bool) {
	id, stream := strings.ToLower(path.Base(model)), verb == "invoke-with-response-stream"
	return rewrite.Endpoint{
		Protocol: invoke{}, Framing: framing.AWS{Chunks: true}, Provider: bedrock.Provider,
		Generates: true, TakesLateTools: true, TakesOthers: true, Model: model, Stream: stream,
	}, (verb == "invoke" || stream) && (strings.Contains(id, "claude") || strings.Contains(id, "anthropic") || !strings.Contains(id, "."))
}

func (p invoke) ReadRequest(r *rewrite.RequestReader) rewrite.Codec {
	if !r.Body.Get("anthropic_version").Exists() || !r.Body.IsArray("messages") {
		return nil
	}
	model, stream := r.Model, r.Stream
	c := p.protocol.ReadRequest(r)
	r.Model, r.Stream = model, stream
	return c
}

func (invoke) ReadError(status int, header http.Header, body string) *rewrite.Error {
	return bedrock.ReadError(status, header, body)
}

func (invoke) WriteError(e *rewrite.Error) (http.Header, string) { return bedrock.WriteError(e) }

func (r *codec) isInvoked() bool { return r.Protocol == invoke{} }

// askBeta asks for a beta where the request's route reads them.
func (r *codec) askBeta(body *rawjson.Object, header http.Header, beta string) {
	if !r.isInvoked() {
		header.Add(betaHeader, beta)
		return
	}
	var betas []string
	for _, given := range body.Get("anthropic_beta").Array() {
		betas = append(betas, given.Raw)
	}
	if !slices.ContainsFunc(betas, func(given string) bool { return gjson.Parse(given).Str == beta }) {
		body.SetArray("anthropic_beta", append(betas, rawjson.Quote(beta)))
	}
}
