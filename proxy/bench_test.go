package proxy_test

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
)

// benchCatalog returns n tools of about 700 bytes each.
func benchCatalog(n int) string {
	tools := make([]string, n)
	for i := range tools {
		verb, noun, other := billingVerbs[i%5], billingNouns[i/5%30], billingNouns[i/150%30]
		parameter := `{"type":"string","description":"The identifier of the ` + noun + `, as the ` + other + ` service gave it out when it was made."}`
		tools[i] = fmt.Sprintf(`{"type":"function","function":{"name":"%s_%s_%d","description":"Use this to %[1]s one %[2]s of a %[4]s, edition 000000.",`+
			`"parameters":{"type":"object","properties":{"id":%[5]s,"parent":%[5]s,"owner":%[5]s,"origin":%[5]s}}}}`, verb, noun, i, other, parameter)
	}
	return "[" + strings.Join(tools, ",") + "]"
}

const benchCall = `{"role":"assistant","tool_calls":[{"id":"a","type":"function","function":{"name":"create_invoice_0","arguments":"{\"id\":\"7\"}"}}]}`

// benchRequest returns a tool loop whose results weigh about the given bytes.
func benchRequest(catalog string, history int) string {
	step := "," + benchCall + `,{"role":"tool","tool_call_id":"a","content":"` + strings.Repeat(`row \"1\" of the invoice\n`, min(history, 10_000)/26) + `"}`
	return `{"model":"m","messages":[{"role":"user","content":"Create an invoice."}` + strings.Repeat(step, max(history/10_000, 1)) + `],"tools":` + catalog + `}`
}

// benchPost times whole round trips, the test's own client and upstream included.
func benchPost(b *testing.B, request func(i int) string) {
	r := start(b, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		rawJSON(w, `{"choices":[{"message":`+benchCall+`}],"usage":{"prompt_tokens":3000}}`)
	}))
	r.post(rawPath, request(0))
	b.ReportAllocs()
	for i := 1; b.Loop(); i++ {
		if got := r.post(rawPath, request(i)); got.status != http.StatusOK {
			b.Fatal(got)
		}
	}
}

func BenchmarkKnownCatalog(b *testing.B) {
	for _, tools := range []int{150, 1000, 10_000} {
		request := benchRequest(benchCatalog(tools), 100)
		b.Run(fmt.Sprint(tools), func(b *testing.B) { benchPost(b, func(int) string { return request }) })
	}
}

func BenchmarkCatalogWithOneEditedTool(b *testing.B) {
	for _, tools := range []int{150, 1000, 10_000} {
		request := benchRequest(benchCatalog(tools), 100)
		b.Run(fmt.Sprint(tools), func(b *testing.B) {
			benchPost(b, func(i int) string { return strings.Replace(request, "000000", fmt.Sprintf("%06d", i), 1) })
		})
	}
}

func BenchmarkHistory(b *testing.B) {
	for _, megabytes := range []int{1, 10} {
		request := benchRequest(benchCatalog(150), megabytes*1_000_000)
		b.Run(fmt.Sprint(megabytes, "MB"), func(b *testing.B) { benchPost(b, func(int) string { return request }) })
	}
}

// BenchmarkStreamedToken times each event of a long stream of text.
func BenchmarkStreamedToken(b *testing.B) {
	r := start(b, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		rawEvents(w, strings.Repeat(rawText, b.N)+rawEnd)
	}))
	b.ReportAllocs()
	b.ResetTimer()
	response, err := r.open(b.Context(), http.MethodPost, rawPath, strings.NewReader(rawRequest(`"stream":true,`)))
	if err != nil {
		b.Fatal(err)
	}
	defer response.Body.Close()
	if _, err := bufio.NewReader(response.Body).WriteTo(io.Discard); err != nil {
		b.Fatal(err)
	}
}
