package proxy_test

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"

	"toolsift/internal/config"
	"toolsift/internal/policy"
)

var ownAWS = aws.Credentials{AccessKeyID: "AKIDTOOLSIFT", SecretAccessKey: "dummy-secret", SessionToken: "token-of-toolsift"}

// useAWS leaves the SDK these credentials, and no other place to look for any.
func useAWS(t *testing.T, credentials aws.Credentials) {
	missing := filepath.Join(t.TempDir(), "missing")
	for name, value := range map[string]string{
		"ACCESS_KEY_ID": credentials.AccessKeyID, "SECRET_ACCESS_KEY": credentials.SecretAccessKey, "SESSION_TOKEN": credentials.SessionToken,
		"EC2_METADATA_DISABLED": "true", "CONFIG_FILE": missing, "SHARED_CREDENTIALS_FILE": missing, "REGION": "eu-north-1",
		"ACCESS_KEY": "", "SECRET_KEY": "", "PROFILE": "", "DEFAULT_PROFILE": "", "DEFAULTS_MODE": "", "WEB_IDENTITY_TOKEN_FILE": "",
		"CONTAINER_CREDENTIALS_RELATIVE_URI": "", "CONTAINER_CREDENTIALS_FULL_URI": "",
	} {
		t.Setenv("AWS_"+name, value)
	}
}

func signingLoopback(c *config.Config) { c.AWSSigning = []string{"127.0.0.1"} }

// signedAs returns the headers of a client's signature, which differs for each serial.
func signedAs(keyID, service string, serial int) []string {
	return []string{
		"Authorization", fmt.Sprintf("AWS4-HMAC-SHA256 Credential=%s/202701%02d/us-west-2/%s/aws4_request, SignedHeaders=host, Signature=%064d", keyID, serial, service, serial),
		"X-Amz-Date", fmt.Sprintf("202701%02dT000000Z", serial), "X-Amz-Content-Sha256", fmt.Sprintf("%064d", serial),
		"Amz-Sdk-Invocation-Id", fmt.Sprintf("%032d", serial), "X-Amz-Security-Token", "token-of-" + keyID,
	}
}

var signature = regexp.MustCompile(`/\d{8}/(.+)/(.+)/aws4_request, SignedHeaders=(.+),`)

// verifying checks each request as AWS does, and adds the scope of a good signature to its headers.
func verifying(credentials aws.Credentials, next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(strings.NewReader(string(body)))
		if match := signature.FindStringSubmatch(r.Header.Get("Authorization")); match != nil {
			twin, _ := http.NewRequest(r.Method, "http://"+r.Host+r.RequestURI, strings.NewReader(string(body)))
			for name, values := range r.Header {
				if lower := strings.ToLower(name); strings.HasPrefix(lower, "x-amz") || strings.Contains(";"+match[3]+";", ";"+lower+";") {
					twin.Header[name] = values
				}
			}
			at, _ := time.Parse("20060102T150405Z", r.Header.Get("X-Amz-Date"))
			_ = v4.NewSigner().SignHTTP(r.Context(), credentials, twin, fmt.Sprintf("%x", sha256.Sum256(body)), match[2], match[1], at)
			if twin.Header.Get("Authorization") != r.Header.Get("Authorization") {
				http.Error(w, "The signature does not match. The canonical string has x-amz-security-token:"+r.Header.Get("X-Amz-Security-Token"), http.StatusForbidden)
				return
			}
			r.Header.Set("Verified", match[1]+"/"+match[2])
		}
		next.ServeHTTP(w, r)
	}
}

func TestEveryRoundIsSignedAnew(t *testing.T) {
	for _, own := range []aws.Credentials{ownAWS, {AccessKeyID: "AKIDTOOLSIFT", SecretAccessKey: "dummy-secret"}} {
		useAWS(t, own)
		for d, service := range map[dialect]string{converseDialect{}: "bedrock", invokeDialect{}: "bedrock", messagesDialect{}: "bedrock-mantle"} {
			s := newScene(t, d, own.SessionToken != "")
			s.name, s.headers = "arn:aws:bedrock:us-west-2:123456789012:inference-profile/us.anthropic.claude-sonnet-4-5-v1:0", signedAs("CLIENT", service, 1)
			s.rig = start(t, verifying(own, s.model), signingLoopback)
			s.script(searchAndRepair...)
			s.say(aboutWeather)
			s.expectCalls("send_email", `{"to":"ann"}`)
			s.tools, s.history = nil, nil
			s.say("Hello.")
			s.expectRounds(4)
			for _, request := range s.asked() {
				s.expect(request.header.Get("Verified") == "us-west-2/"+service, "the upstream got %v", request.header)
				s.expectNotIn(fmt.Sprint(request.header), "CLIENT", "Content-Sha256")
			}
		}
	}
}

func TestWhichRequestsAreSigned(t *testing.T) {
	useAWS(t, ownAWS)
	const relayed = "/guardrail/g/version/1/apply"
	recorder, got := rawRecorder()
	other := httptest.NewServer(recorder)
	t.Cleanup(other.Close)
	signs := func(c *config.Config) {
		c.Upstreams = map[string]string{"other": other.URL}
		c.AWSSigning = []string{strings.TrimSuffix(strings.TrimPrefix(c.Upstream, "http://"), "/v1")}
	}
	enforce, shadow := start(t, verifying(ownAWS, recorder), signs), start(t, verifying(ownAWS, recorder), signs, shadowMode)
	unsigned, large := []string{"Authorization", ""}, strings.Repeat("x", 1<<20)
	for name, c := range map[string]struct {
		rig        *rig
		path, body string
		headers    []string
		verified   string
	}{
		"a relayed body":    {enforce, "/v1" + relayed + "?b=1&a=x%20y", large, signedAs("CLIENT", "bedrock", 1), "us-west-2/bedrock"},
		"no body":           {enforce, "/v1" + relayed, "", signedAs("CLIENT", "bedrock", 1), "us-west-2/bedrock"},
		"no credentials":    {enforce, "/v1" + relayed, "{}", unsigned, "eu-north-1/bedrock"},
		"a signed query":    {enforce, "/v1" + relayed + "?X-Amz-Credential=CLIENT%2F20270101%2Fus-west-2%2Fbedrock%2Faws4_request&X-Amz-Security-Token=CLIENT", "{}", unsigned, "us-west-2/bedrock"},
		"shadow mode":       {shadow, "/model/m/converse", `{"messages":[]}`, signedAs("CLIENT", "bedrock", 1), "us-west-2/bedrock"},
		"shadow, read":      {shadow, "/model/m/invoke", `{"messages":[]}`, signedAs("CLIENT", "bedrock", 1), "us-west-2/bedrock"},
		"another's body":    {enforce, "/model/m/invoke", `{"prompt":""}`, signedAs("CLIENT", "bedrock", 1), "us-west-2/bedrock"},
		"an API key":        {enforce, "/v1" + relayed, "{}", nil, ""},
		"a key as Mantle's": {enforce, "/v1" + relayed, "{}", []string{"Authorization", "", "X-Api-Key", "key"}, ""},
		"another upstream":  {enforce, "/other" + relayed, "{}", unsigned, ""},
	} {
		if reply := c.rig.post(c.path, c.body, c.headers...); reply.status >= http.StatusBadRequest {
			t.Fatalf("%s: %v", name, reply)
		}
		sent := await(t, name, got)
		all := fmt.Sprint(sent.target, sent.header)
		if sent.body != c.body || sent.header.Get("Verified") != c.verified || strings.Contains(all, "CLIENT") || strings.Contains(all, ownAWS.SessionToken) != (c.verified != "") {
			t.Errorf("%s: the upstream got %s", name, all)
		}
	}
}

func TestSigningFaultsAreExplained(t *testing.T) {
	useAWS(t, ownAWS)
	recorder, got := rawRecorder()
	post := func(r *rig, service string) result {
		return r.post("/model/m/converse", `{"messages":[]}`, signedAs("CLIENT", service, 1)...)
	}
	off := start(t, recorder)
	for _, reply := range []result{post(off, "bedrock"), post(off, "bedrock-mantle"), post(start(t, recorder, shadowMode), "bedrock")} {
		if reply.header.Get("X-Amzn-ErrorType") != "ValidationException" || !strings.Contains(reply.body, "aws_signing: [127.0.0.1]") || len(got) > 0 {
			t.Errorf("without the setting: %v", reply)
		}
	}
	post(off, "execute-api")
	if sent := await(t, "a request for a gateway", got); !strings.Contains(sent.header.Get("Authorization"), "CLIENT") {
		t.Errorf("a signature for another service became %v", sent.header)
	}
	reply := post(start(t, verifying(aws.Credentials{AccessKeyID: "OTHER"}, recorder), signingLoopback), "bedrock")
	if reply.status != http.StatusForbidden || !strings.Contains(reply.body, "security-token:***") {
		t.Errorf("a refused signature: %v", reply)
	}
	useAWS(t, aws.Credentials{})
	if reply := post(start(t, recorder, signingLoopback), "bedrock"); !strings.Contains(reply.body, "aws_signing_failed") || len(got) > 0 {
		t.Errorf("without credentials: %v", reply)
	}
}

func TestASignedCallerIsKnownByItsAccessKey(t *testing.T) {
	useAWS(t, ownAWS)
	s := newScene(t, converseDialect{}, false)
	s.configure(signingLoopback)
	s.configure(func(c *config.Config) {
		staff := policy.Tenant{Name: "staff", KeySHA256: []string{fmt.Sprintf("%x", sha256.Sum256([]byte("STAFF")))}}
		c.Policy = policy.Config{Unknown: "guest", Tenants: []policy.Tenant{staff, {Name: "guest"}}}
	})
	s.headers = signedAs("ANN", "bedrock", 1)
	teachAlbum(s)
	request := s.request()
	for keyID, learnt := range map[string]bool{"ANN": true, "BOB": false} {
		s.proxy().post(s.path(), request, signedAs(keyID, "bedrock", 2)...)
		s.expect(s.latest().has("rate_album") == learnt, "%s got %q", keyID, s.latest().tools)
	}
	s.headers = signedAs("STAFF", "bedrock", 3)
	s.send()
	s.expect(s.logged().Get("tenant").Str == "staff", "logged %s", s.logged())
}
