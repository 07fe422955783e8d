package upstream

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/config"

	"toolsift/internal/text/glob"
	"toolsift/rewrite"
)

// An AWS signature covers the host and the body, and toolsift changes both. So a client's
// signature is of no use, and toolsift signs in its place where the operator has said so:
// https://docs.aws.amazon.com/IAM/latest/UserGuide/reference_sigv.html.

// scope is what a signature says of itself. Nothing in it has been verified.
type scope struct{ keyID, region, service string }

var (
	// credential matches an Authorization header, or the X-Amz-Credential of a query. SigV4A names no region.
	credential = regexp.MustCompile(`^(?:AWS4-\S+ +Credential=)?([^/]+)/\d{8}/(?:([\w-]+)/)?([\w-]+)/aws4_request`)
	// bedrockHost also matches the hosts of FIPS and of VPC endpoints.
	bedrockHost = regexp.MustCompile(`(?:^|\.)(bedrock-mantle|bedrock)[\w-]*\.([\w-]+)\.(?:vpce\.)?(?:amazonaws\.com(?:\.cn)?|api\.aws)$`)
	// signatureParts are the headers, and the parameters of a query, that belong to a signature.
	signatureParts = []string{
		"Authorization", "X-Amz-Date", "X-Amz-Security-Token", "X-Amz-Content-Sha256", "X-Amz-Region-Set",
		"X-Amz-Algorithm", "X-Amz-Credential", "X-Amz-Expires", "X-Amz-SignedHeaders", "X-Amz-Signature",
	}
)

func readScope(text string) scope {
	if !strings.Contains(text, "/aws4_request") {
		return scope{}
	}
	if match := credential.FindStringSubmatch(text); match != nil {
		return scope{match[1], match[2], match[3]}
	}
	return scope{}
}

// scopeOf returns the scope of a client's signature, which is zero if the request has none.
func scopeOf(header http.Header, query string) scope {
	if strings.Contains(query, "X-Amz-Credential=") {
		parameters, _ := url.ParseQuery(query) // It returns those that are well-formed.
		return readScope(parameters.Get("X-Amz-Credential"))
	}
	return readScope(header.Get("Authorization"))
}

// AccessKeyID returns the id of the key with which an Authorization header was signed, or "".
func AccessKeyID(authorization string) string { return readScope(authorization).keyID }

// signer signs with the credentials that the AWS SDK finds.
type signer struct {
	config aws.Config
	v4     *v4.Signer
}

// SignFor makes the upstreams whose hosts match one of the globs sign their requests.
// Credentials are looked up at the first request, and again when they expire.
func (s Set) SignFor(ctx context.Context, hosts []string) error {
	if len(hosts) == 0 {
		return nil
	}
	found, err := config.LoadDefaultConfig(ctx)
	if err != nil {
		return fmt.Errorf("aws_signing: %w", err)
	}
	for _, u := range s {
		if matchesHost(hosts, u.base) {
			u.signer = &signer{found, v4.NewSigner()}
		}
	}
	return nil
}

// matchesHost reports whether one of the globs matches a URL's host, with or without its port.
func matchesHost(globs []string, base *url.URL) bool {
	return slices.ContainsFunc(globs, func(pattern string) bool {
		pattern = strings.ToLower(pattern)
		return glob.Match(pattern, strings.ToLower(base.Hostname())) || glob.Match(pattern, strings.ToLower(base.Host))
	})
}

// CheckSignature refuses a client's request that is signed for Bedrock, unless u signs anew.
// A signature for another service passes, since that upstream may be one that takes it.
func (u *Upstream) CheckSignature(header http.Header, query string) *rewrite.Error {
	if u.signer != nil || !strings.HasPrefix(scopeOf(header, query).service, "bedrock") {
		return nil
	}
	return &rewrite.Error{Status: http.StatusBadRequest, Code: "aws_signing_off", Message: fmt.Sprintf(
		"the request has an AWS signature, which does not survive a proxy; use a Bedrock API key, "+
			"or have toolsift sign with its own AWS credentials by setting aws_signing: [%s]", u.base.Hostname())}
}

// Signs reports whether u signs a request with these headers, whose body must then have a
// GetBody. One that brings an API key keeps that, and is not signed.
func (u *Upstream) Signs(header http.Header) bool {
	authorization := header.Get("Authorization")
	return u.signer != nil && header.Get("X-Api-Key") == "" && (authorization == "" || AccessKeyID(authorization) != "")
}

// send makes a request, which it signs if u must.
func (u *Upstream) send(request *http.Request) (*http.Response, error) {
	if !u.Signs(request.Header) {
		return u.transport.RoundTrip(request)
	}
	if err := u.signer.sign(request); err != nil {
		return nil, err
	}
	response, err := u.transport.RoundTrip(request)
	if err == nil {
		hideToken(request, response)
	}
	return response, err
}

// sign replaces all of the client's signature in a request that the caller owns.
func (s *signer) sign(request *http.Request) error {
	// The host is trusted over the client, which knows the region and the service of any other.
	to := scopeOf(request.Header, request.URL.RawQuery)
	if match := bedrockHost.FindStringSubmatch(strings.ToLower(request.URL.Hostname())); match != nil {
		to.service, to.region = match[1], match[2]
	}
	to.service, to.region = cmp.Or(to.service, "bedrock"), cmp.Or(to.region, s.config.Region)
	if to.region == "" {
		return cannotSign("neither the upstream's host nor AWS_REGION names a region")
	}
	credentials, err := s.config.Credentials.Retrieve(request.Context())
	if err != nil {
		return cannotSign(err.Error())
	}
	payload := sha256.New()
	if request.Body != nil {
		body, err := request.GetBody()
		if err != nil {
			return err
		}
		defer body.Close()
		if _, err := io.Copy(payload, body); err != nil {
			return err
		}
	}

	target, query, all := *request.URL, request.URL.Query(), request.Header.Clone()
	for _, name := range signatureParts {
		all.Del(name)
		query.Del(name)
	}
	target.RawQuery = query.Encode()
	// Only AWS's own headers are signed, so that net/http and proxies remain free to change others.
	request.URL, request.Header = &target, maps.Clone(all)
	maps.DeleteFunc(request.Header, func(name string, _ []string) bool { return name != "Content-Type" && !strings.HasPrefix(name, "X-Amz") })
	err = s.v4.SignHTTP(request.Context(), credentials, request, hex.EncodeToString(payload.Sum(nil)), to.service, to.region, time.Now())
	maps.Copy(all, request.Header)
	request.Header = all
	return err
}

func cannotSign(cause string) error {
	return &rewrite.Error{Status: http.StatusBadGateway, Code: "aws_signing_failed", Message: "toolsift cannot sign the request, as aws_signing asks: " + cause}
}

// hideToken blanks toolsift's session token in the refusal of a signed request, since AWS
// quotes the signed headers when it finds a signature wrong.
func hideToken(request *http.Request, response *http.Response) {
	token := request.Header.Get("X-Amz-Security-Token")
	if token == "" || response.StatusCode/100 != 4 {
		return
	}
	const longest = 1 << 20
	start, _ := io.ReadAll(io.LimitReader(response.Body, longest)) // The next read has the error again.
	hidden := strings.ReplaceAll(string(start), token, strings.Repeat("*", len(token)))
	response.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(strings.NewReader(hidden), response.Body), response.Body}
}
