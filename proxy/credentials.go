package proxy

import (
	"cmp"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"toolsift/internal/upstream"
)

// usualKeyHeaders are where the vendors' SDKs put a key.
var usualKeyHeaders = []string{"Authorization", "X-Api-Key", "Api-Key", "X-Goog-Api-Key"}

// usualKeyParameter is where Google also takes one, in the query.
const usualKeyParameter = "key"

// A gateway may take its key under any name. To miss a key would let strangers
// share what is learnt, and to take a request's id for one would let no caller
// learn anything. So a value counts if its name says that it is a key, or if it
// looks like one and its name does not say otherwise.
var (
	keyWords = []string{"key", "token", "secret", "auth", "authorization", "authentication", "credential", "credentials", "pass", "password", "jwt"}
	// notKeys are in names that have such a word and change with the request.
	notKeys = []string{"idempoten", "cache", "websocket", "csrf", "xsrf"}
	// otherMeanings are in the names of ids, checksums and descriptions of the client.
	otherMeanings = strings.Fields(`trace span request correlation session conversation thread turn time date nonce signature
		digest sha256 md5 hash checksum accept content user-agent host baggage b3 newrelic sw8 cf-ray stainless envoy
		forwarded real-ip datadog amzn azure-ref beta version model originator`)
	keyShape = regexp.MustCompile(`^(\w+ )?[\w.~+/=-]{16,}$`)
)

// usualKeys returns the client's bare API keys, wherever its SDK puts them. Of an AWS
// signature, which differs for every request, it returns the id of the access key.
func usualKeys(header http.Header, query url.Values) []string {
	keys := slices.Clone(query[usualKeyParameter])
	for _, name := range usualKeyHeaders {
		for _, value := range header[name] {
			keys = append(keys, cmp.Or(upstream.AccessKeyID(value), withoutBearer(value)))
		}
	}
	return keys
}

// otherKeys returns, sorted, the keys in the other headers, in cookies and in the
// query. It skips toolsift's own headers, of which tenantHeader is one.
func otherKeys(header http.Header, query url.Values, tenantHeader string) []string {
	var keys []string
	add := func(name string, values []string) {
		name = strings.ToLower(name)
		for _, value := range values {
			if isKey(name, value) {
				keys = append(keys, withoutBearer(value))
			}
		}
	}
	for name, values := range header {
		own := strings.HasPrefix(name, ownHeaders) || strings.EqualFold(name, tenantHeader)
		if !own && name != "Cookie" && !slices.Contains(usualKeyHeaders, name) {
			add(name, values)
		}
	}
	for name, values := range query {
		if name != usualKeyParameter {
			add(name, values)
		}
	}
	// Load balancers set cookies that look like keys, so only a cookie's name counts.
	for _, cookie := range (&http.Request{Header: header}).Cookies() {
		if name := strings.ToLower(cookie.Name); namesKey(name) || strings.Contains(name, "sess") || strings.HasSuffix(name, "sid") {
			keys = append(keys, cookie.Value)
		}
	}
	slices.Sort(keys)
	return keys
}

// isKey reports whether the value of a lower-case name is a key.
func isKey(name, value string) bool {
	if namesKey(name) {
		return true
	}
	return !strings.HasSuffix(name, "id") && !containsAny(name, otherMeanings) && !containsAny(name, notKeys) && keyShape.MatchString(value)
}

func namesKey(name string) bool {
	for word := range strings.FieldsFuncSeq(name, func(r rune) bool { return r < 'a' || r > 'z' }) {
		if slices.ContainsFunc(keyWords, func(key string) bool { return strings.HasSuffix(word, key) }) {
			return !containsAny(name, notKeys)
		}
	}
	return false
}

func containsAny(text string, parts []string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

func withoutBearer(value string) string {
	if scheme, token, ok := strings.Cut(value, " "); ok && strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return value
}
