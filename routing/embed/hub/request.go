package hub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
)

const maxRedirects = 10

// identify asks the hub for a file's commit and digest.
func (r *Repo) identify(ctx context.Context, file string) (commit, digest string, err error) {
	resp, err := r.request(ctx, http.MethodHead, cmp.Or(r.commit, "main"), file)
	if err != nil {
		return "", "", err
	}
	resp.Body.Close()
	commit = cmp.Or(r.commit, resp.Header.Get("X-Repo-Commit"))
	digest = cmp.Or(resp.Header.Get("X-Linked-Etag"), resp.Header.Get("ETag"))
	digest = strings.Trim(strings.TrimPrefix(digest, "W/"), `"`)
	if !commitPattern.MatchString(commit) || !digestPattern.MatchString(digest) {
		return "", "", errors.New("the reply names no commit or no digest: check that HF_ENDPOINT is a Hugging Face hub")
	}
	return commit, digest, nil
}

// request returns the hub's reply for a file, unless its status is an error.
func (r *Repo) request(ctx context.Context, method, revision, file string) (*http.Response, error) {
	address := strings.Join([]string{r.endpoint, r.name, "resolve", revision, file}, "/")
	req, err := http.NewRequestWithContext(ctx, method, address, nil)
	if err != nil || req.URL.Host == "" {
		return nil, errors.New("HF_ENDPOINT must be a URL that starts with https:// or http://")
	}
	req.Header.Set("Accept-Encoding", "identity")
	req.Close = true // No idle connection outlives the download.
	if r.token != "" {
		req.Header.Set("Authorization", "Bearer "+r.token)
	}
	resp, err := (&http.Client{CheckRedirect: checkRedirect}).Do(req)
	if err != nil {
		// Leave out the URL that failed: it may be a signed one.
		return nil, fmt.Errorf("%s: %w", req.URL.Host, errors.Unwrap(err))
	}
	if resp.StatusCode < http.StatusBadRequest {
		return resp, nil
	}
	resp.Body.Close()
	if resp.StatusCode == http.StatusUnauthorized && r.token != "" {
		// A saved login may have expired, and a public model does not need it.
		r.log.Warn("the Hugging Face hub refused the token, so the download is tried without it")
		r.token = ""
		return r.request(ctx, method, revision, file)
	}
	switch resp.StatusCode {
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound:
		return nil, fmt.Errorf("the hub answered %d: check that this is the name of a sentence-transformers model with safetensors weights, and set HF_TOKEN if it is private", resp.StatusCode)
	default:
		return nil, fmt.Errorf("the hub answered %d", resp.StatusCode)
	}
}

func checkRedirect(req *http.Request, via []*http.Request) error {
	if req.Method == http.MethodHead && req.Response.Header.Get("X-Linked-Etag") != "" {
		return http.ErrUseLastResponse // The storage behind the hub has ETags of its own.
	}
	if len(via) >= maxRedirects {
		return errors.New("too many redirects")
	}
	// net/http alone would pass the token on to subdomains and other ports.
	if hub := via[0].URL; req.URL.Scheme != hub.Scheme || req.URL.Host != hub.Host {
		req.Header.Del("Authorization")
	}
	return nil
}
