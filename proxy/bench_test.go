package proxy_test

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"toolsift/internal/config"
	"toolsift/internal/model"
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

// benchRequest returns a tool loop of one step.
func benchRequest(catalog string) string {
	return `{"model":"m","messages":[{"role":"user","content":"Create an invoice."},` + benchCall +
		`,{"role":"tool","tool_call_id":"a","content":"It is made."}],"tools":` + catalog + `}`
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
		request := benchRequest(benchCatalog(tools))
		b.Run(fmt.Sprint(tools), func(b *testing.B) { benchPost(b, func(int) string { return request }) })
	}
}

func BenchmarkCatalogWithOneEditedTool(b *testing.B) {
	for _, tools := range []int{150, 1000, 10_000} {
		request := benchRequest(benchCatalog(tools))
		b.Run(fmt.Sprint(tools), func(b *testing.B) {
			benchPost(b, func(i int) string { return strings.Replace(request, "000000", fmt.Sprintf("%06d", i), 1) })
		})
	}
}

// benchHistory is the shape of a tool loop.
type benchHistory struct {
	name           string
	results, bytes int // It has so many results, each of about so many bytes.
	images         int // It opens with so many of 500 KB.
}

// BenchmarkStep times one step of an agent: a history that the proxy has seen, with one
// more result that it has not. The mode "direct" has no proxy, and shows what the
// benchmark's own client and upstream take. Shadow mode's analysis runs beside the timed requests.
func BenchmarkStep(b *testing.B) {
	histories := []benchHistory{{"10KB", 10, 1000, 0}, {"1MB", 125, 8000, 0}, {"10MB", 250, 40_000, 0}, {"images", 10, 1000, 8}}
	for _, d := range everyDialect {
		for _, mode := range []string{"direct", "enforce", "late", "shadow"} {
			if mode == "late" && !slices.Contains(lateDialects, d) {
				continue
			}
			for _, history := range histories {
				if history.images > 0 && !slices.Contains(dialects, d) {
					continue
				}
				for _, stream := range []bool{false, true} {
					b.Run(fmt.Sprintf("%s/%s/%s/stream=%t", d, mode, history.name, stream), func(b *testing.B) {
						benchSteps(b, d, mode, history, stream)
					})
				}
			}
		}
	}
}

func benchSteps(b *testing.B, d dialect, mode string, history benchHistory, stream bool) {
	const firstID = "call_first"
	reply := turn{calls: []call{{id: firstID, name: "create_invoice_0", args: `{"id":"7"}`}}, in: 3000, out: 20}
	whole, events := d.body(heard{}, reply), strings.Join(d.frames(heard{}, reply, newModel(d).deltas), "")
	var late atomic.Bool
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if mode == "late" && !late.Load() {
			body, _ := io.ReadAll(r.Body)
			late.Store(bytes.Contains(body, []byte("tool_addition")) || bytes.Contains(body, []byte("additional_tools")))
		}
		_, _ = io.Copy(io.Discard, r.Body)
		answer := map[bool]string{false: whole, true: events}[stream]
		w.Header().Set("Content-Type", d.contentType(answer, stream))
		_, _ = io.WriteString(w, answer)
	}))
	b.Cleanup(upstream.Close)
	r := startAt(b, upstream.URL+"/v1", func(c *config.Config) {
		c.State = b.TempDir()
		takesLate := mode != "enforce"
		c.Models = []model.Rule{{Match: "*", LateTools: &takesLate, SignedReasoning: &takesLate, ContextWindow: new(100_000_000)}}
		if mode == "shadow" {
			c.Mode = config.Shadow
		}
	})
	if mode == "direct" {
		r.url = upstream.URL
	}

	var tools []string
	for _, t := range gjson.Parse(benchCatalog(150)).Array() {
		tools = append(tools, d.define(tool{t.Get("function.name").Str, t.Get("function.description").Str, t.Get("function.parameters").Raw}))
	}
	key, _ := d.keys()
	head, tail, _ := strings.Cut(d.native(fmt.Sprintf(`{"model":"m","stream":%t,"tools":%s,%q:["HISTORY"]}`, stream, jsonList(tools...), key)), `"HISTORY"`)
	post := func(known, fresh string) {
		parts := io.MultiReader(strings.NewReader(head), strings.NewReader(known), strings.NewReader(fresh), strings.NewReader(tail))
		request, _ := http.NewRequest(http.MethodPost, r.url+d.route("m", stream), parts)
		request.ContentLength = int64(len(head) + len(known) + len(fresh) + len(tail))
		response, err := r.client.Do(request)
		if err != nil {
			b.Fatal(err)
		}
		defer response.Body.Close()
		if got, _ := io.ReadAll(response.Body); response.StatusCode != http.StatusOK || len(got) < len(whole)/2 {
			b.Fatalf("%d %s", response.StatusCode, got)
		}
	}
	asks := strings.Join(d.readBody(b, whole).replay, ",")
	output := strings.Repeat("row \"1\" of the invoice has the amount that is due\n", history.bytes/52)
	answered := "," + asks + "," + d.results(reply.calls, firstID+output)[0]
	step := func(n int) string { return strings.ReplaceAll(answered, firstID, fmt.Sprint("call_", n)) }

	// The second question needs other tools than the first, which is what late tools are for.
	known := d.message("user", "Create an invoice.")
	if history.images > 0 {
		known = `{"role":"user","content":[` + strings.Repeat(benchImage(d)+",", history.images) + `{"type":"text","text":"Create an invoice."}]}`
	}
	post(known, "")
	known += answered + "," + d.message("user", "Now "+billingVerbs[3]+" the "+billingNouns[20]+".")
	post(known, "")
	steps := []string{known, answered}
	for n := range history.results - 3 {
		steps = append(steps, step(n))
	}
	known = strings.Join(steps, "")
	post(known, "")
	if mode == "late" && !late.Load() {
		b.Fatal("the conversation has no late tools")
	}
	b.ReportAllocs()
	for n := history.results; b.Loop(); n++ {
		post(known, step(n))
	}
}

// benchImage returns a part of a message that holds an image of 500 KB.
func benchImage(d dialect) string {
	return fmt.Sprintf(map[string]string{
		"chat":      `{"type":"image_url","image_url":{"url":"data:image/png;base64,%s"}}`,
		"responses": `{"type":"input_image","image_url":"data:image/png;base64,%s"}`,
		"messages":  `{"type":"image","source":{"type":"base64","media_type":"image/png","data":"%s"}}`,
	}[d.String()], strings.Repeat("iVBORw0KGg", 50_000))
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
