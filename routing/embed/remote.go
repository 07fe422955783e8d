package embed

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"toolsift/routing"
)

const (
	remoteTextBytes  = 1500 // This is about 512 tokens, past which some servers refuse a text.
	minTextBytes     = 64   // A refused text is not cut shorter than this.
	maxDimensions    = 1 << 14
	remoteReplyBytes = 32 * maxDimensions // A reply may take this much for each text.
	remoteConns      = 64

	// toolTimeout is the least time that a batch of tools is given. No request
	// waits for one.
	toolTimeout = time.Minute
)

var errInternal = errors.New("status 500 Internal Server Error")

// remote is a model behind an OpenAI-compatible /embeddings endpoint. Its
// errors quote nothing from a reply, which may echo a text or a key.
type remote struct {
	url        *url.URL
	model, key string
	timeout    time.Duration
	client     *http.Client
	batchSize  batchSize
	dimensions atomic.Int64 // It is the length of the first vector received.
}

func openRemote(o Options) (*remote, error) {
	u, err := url.Parse(strings.TrimSpace(o.URL))
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("its URL must be a valid one that starts with http:// or https://")
	}
	u.Path = strings.TrimRight(u.Path, "/")
	if !strings.HasSuffix(u.Path, "/embeddings") {
		u.Path += "/embeddings"
	}
	client := &http.Client{
		Transport: &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			MaxConnsPerHost:     remoteConns,
			MaxIdleConnsPerHost: remoteConns,
			IdleConnTimeout:     time.Minute,
		},
		// The key and users' texts go only where the operator said.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return &remote{url: u, model: o.Model, key: strings.TrimSpace(o.APIKey), timeout: o.Timeout, client: client}, nil
}

func (r *remote) Version() string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %s %q %d", r.url.Host, r.url.Path, r.model, remoteTextBytes))
	return fmt.Sprintf("remote-%x", sum[:8])
}

func (r *remote) EmbedQueries(ctx context.Context, texts []string) ([][]float32, error) {
	ctx, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	return r.embed(ctx, texts, false)
}

// EmbedTools gives no vector to a text that the endpoint refuses however short,
// so that it does not hold up the others.
func (r *remote) EmbedTools(ctx context.Context, texts []string) ([][]float32, error) {
	return r.embed(ctx, texts, true)
}

// embed sends the start of each text that is not blank.
func (r *remote) embed(ctx context.Context, texts []string, skipRefused bool) ([][]float32, error) {
	var inputs []string
	var indexes []int
	for i, text := range texts {
		if text = head(strings.TrimSpace(text), remoteTextBytes); text != "" {
			inputs, indexes = append(inputs, text), append(indexes, i)
		}
	}
	done, err := r.inBatches(ctx, inputs, skipRefused)
	if err != nil {
		return nil, fmt.Errorf("embeddings from %s: %w", r.url.Host, err)
	}
	vectors := make([][]float32, len(texts))
	for i, index := range indexes {
		vectors[index] = done[i]
	}
	return vectors, nil
}

func head(text string, bytes int) string {
	return strings.ToValidUTF8(text[:min(len(text), bytes)], "")
}

// inBatches sends texts in batches, and halves a batch that is
// refused. If all texts then succeed, later calls start at the smaller size.
func (r *remote) inBatches(ctx context.Context, texts []string, skipRefused bool) ([][]float32, error) {
	initial := r.batchSize.get()
	size := initial
	var vectors [][]float32
	for len(texts) > 0 {
		n := min(size, len(texts))
		done, err := r.call(ctx, texts[:n])
		if n == 1 && errors.Is(err, routing.ErrRefused) {
			size = initial // The text was at fault, and not the batch.
			done, err = r.shortened(ctx, texts[0], err)
			if skipRefused && errors.Is(err, routing.ErrRefused) && r.works(ctx) {
				done, err = [][]float32{nil}, nil
			}
		}
		switch {
		case err == nil:
			r.batchSize.accept(n)
			vectors = append(vectors, done...)
			texts = texts[n:]
		case errors.Is(err, routing.ErrRefused) && n > 1:
			size = (n + 1) / 2
		default:
			return nil, err
		}
	}
	if size < initial {
		r.batchSize.reduce(size)
	}
	return vectors, nil
}

// shortened halves a text for as long as it is refused.
func (r *remote) shortened(ctx context.Context, text string, refusal error) (vectors [][]float32, err error) {
	for err = refusal; errors.Is(err, routing.ErrRefused) && len(text) >= 2*minTextBytes; {
		text = head(text, len(text)/2)
		vectors, err = r.call(ctx, []string{text})
	}
	return vectors, err
}

// call sends one batch. llama.cpp refuses a long text with status 500, so that
// counts as a refusal from an endpoint that takes a short one.
func (r *remote) call(ctx context.Context, texts []string) ([][]float32, error) {
	vectors, err := r.post(ctx, texts)
	if errors.Is(err, errInternal) && r.works(ctx) {
		return nil, fmt.Errorf("%w with status 500", routing.ErrRefused)
	}
	return vectors, err
}

func (r *remote) works(ctx context.Context) bool {
	_, err := r.post(ctx, []string{probeText})
	return err == nil
}

func (r *remote) post(ctx context.Context, texts []string) ([][]float32, error) {
	ctx, cancel := context.WithTimeout(ctx, max(r.timeout, toolTimeout))
	defer cancel()
	body, err := json.Marshal(struct {
		Model string   `json:"model,omitempty"`
		Input []string `json:"input"`
	}{r.model, texts})
	if err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, r.url.String(), bytes.NewReader(body))
	if err != nil {
		return nil, errors.Unwrap(err) // This leaves out the URL, which may hold a key.
	}
	req.Header.Set("Content-Type", "application/json")
	if r.key != "" {
		req.Header.Set("Authorization", "Bearer "+r.key)
	}
	resp, err := r.client.Do(req)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer resp.Body.Close()
	switch resp.StatusCode {
	case http.StatusOK:
	case http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity:
		return nil, fmt.Errorf("%w with status %d", routing.ErrRefused, resp.StatusCode)
	case http.StatusInternalServerError:
		return nil, errInternal
	default:
		return nil, fmt.Errorf("status %d %s", resp.StatusCode, http.StatusText(resp.StatusCode))
	}
	reply, err := io.ReadAll(http.MaxBytesReader(nil, resp.Body, int64(len(texts))*remoteReplyBytes))
	if err != nil {
		return nil, fmt.Errorf("read the reply: %w", err)
	}
	return r.parse(reply, len(texts))
}

// parse returns the n vectors of a reply, in the order of the texts.
func (r *remote) parse(body []byte, n int) ([][]float32, error) {
	var reply struct {
		Data []struct {
			Index     int       `json:"index"`
			Embedding []float32 `json:"embedding"`
		} `json:"data"`
	}
	if json.Unmarshal(body, &reply) != nil {
		return nil, errors.New("the reply is not a JSON list of embeddings")
	}
	if len(reply.Data) != n {
		return nil, fmt.Errorf("the reply has %d vectors for %d texts", len(reply.Data), n)
	}
	indexed := false // Some servers leave the index out, or at 0.
	for _, item := range reply.Data {
		indexed = indexed || item.Index != 0
	}
	vectors := make([][]float32, n)
	for i, item := range reply.Data {
		if indexed {
			i = item.Index
		}
		if i < 0 || i >= n || vectors[i] != nil {
			return nil, fmt.Errorf("the reply's index %d is out of range or repeated", i)
		}
		if err := r.check(item.Embedding); err != nil {
			return nil, err
		}
		vectors[i] = item.Embedding
	}
	return vectors, nil
}

// check normalises a vector, which must be as long as all before it.
func (r *remote) check(vector []float32) error {
	if len(vector) > maxDimensions || !normalize(vector) {
		return fmt.Errorf("the reply has a vector that is empty, zero or longer than %d", maxDimensions)
	}
	r.dimensions.CompareAndSwap(0, int64(len(vector)))
	if want := r.dimensions.Load(); want != int64(len(vector)) {
		return fmt.Errorf("the reply has a vector of %d dimensions after others of %d", len(vector), want)
	}
	return nil
}
