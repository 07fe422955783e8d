package upstream

import (
	"net/http"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/credentials"
)

// The requests are signed, and never sent.
func TestTheHostNamesTheRegionAndTheService(t *testing.T) {
	s := &signer{aws.Config{Credentials: credentials.NewStaticCredentialsProvider("OWN", "dummy-secret", "")}, v4.NewSigner()}
	for host, want := range map[string]string{
		"bedrock-runtime.eu-west-1.amazonaws.com":                   "eu-west-1/bedrock",
		"bedrock-runtime-fips.us-gov-west-1.amazonaws.com":          "us-gov-west-1/bedrock",
		"vpce-0a1-b2c.bedrock-runtime.us-east-2.vpce.amazonaws.com": "us-east-2/bedrock",
		"bedrock-mantle.us-east-1.api.aws":                          "us-east-1/bedrock-mantle",
		"gateway.example":                                           "ap-south-1/execute-api",
	} {
		request, _ := http.NewRequest(http.MethodGet, "https://"+host+"/", nil)
		request.Header.Set("Authorization", "AWS4-HMAC-SHA256 Credential=CLIENT/20270101/ap-south-1/execute-api/aws4_request, Signature=0")
		if err := s.sign(request); err != nil || !strings.Contains(request.Header.Get("Authorization"), "/"+want+"/") {
			t.Errorf("%s: %v, %v", host, request.Header, err)
		}
	}
}
