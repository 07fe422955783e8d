// Command load measures a toolsift binary under load, on loopback:
//
//	go run ./test/load BINARY TOOLS.json
//
// TOOLS.json is an array of Chat Completions tools.
package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
	"golang.org/x/sync/errgroup"
)

var client = &http.Client{Timeout: time.Minute, Transport: &http.Transport{MaxIdleConnsPerHost: 16}}

const (
	answer = `{"choices":[{"message":{"role":"assistant","content":"Done."},"finish_reason":"stop"}],"usage":{"prompt_tokens":3000}}`
	token  = `data: {"id":"c","choices":[{"index":0,"delta":{"role":"assistant","content":"Done."}}]}` + "\n\n"
	ending = `data: {"id":"c","choices":[{"index":0,"delta":{},"finish_reason":"stop"}]}` + "\n\ndata: [DONE]\n\n"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: load BINARY TOOLS.json")
	}
	file, err := os.ReadFile(os.Args[2])
	if err != nil {
		log.Fatal(err)
	}
	for _, measure := range []func(binary, tools string) (string, error){throughput, firstToken, openStreams, editedCatalogs} {
		result, err := measure(os.Args[1], gjson.GetBytes(file, "@ugly").Raw)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(result)
	}
}

func request(tools string, stream bool) string {
	return fmt.Sprintf(`{"model":"m","stream":%t,"messages":[{"role":"user","content":"Please look up my latest order."}],"tools":%s}`, stream, tools)
}

func open(url, body string) (io.ReadCloser, error) {
	response, err := client.Post(url+"/v1/chat/completions", "application/json", strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		return nil, errors.Join(errors.New(response.Status), response.Body.Close())
	}
	return response.Body, nil
}

func post(url, body string) error {
	reply, err := open(url, body)
	if err != nil {
		return err
	}
	defer reply.Close()
	_, err = io.Copy(io.Discard, reply)
	return err
}

func answering(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	_, _ = io.WriteString(w, answer)
}

// streaming sends one token at once, and the end when finish is closed.
func streaming(finish <-chan struct{}) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); !gjson.GetBytes(body, "stream").Bool() {
			answering(w, r)
			return
		}
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = io.WriteString(w, token)
		w.(http.Flusher).Flush()
		<-finish
		_, _ = io.WriteString(w, ending)
	}
}

// startWith returns a rig that has indexed the tools.
func startWith(binary, tools string, upstream http.HandlerFunc, environment ...string) (*rig, error) {
	r, err := start(binary, upstream, environment...)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(post(r.proxy, request(tools, false)), r.settle()); err != nil {
		r.stop()
		return nil, err
	}
	return r, nil
}

// throughput divides requests by the proxy's own CPU time, since the load
// generator shares the machine.
func throughput(binary, tools string) (string, error) {
	const requests = 30_000
	r, err := startWith(binary, tools, answering, "GOMAXPROCS=1")
	if err != nil {
		return "", err
	}
	defer r.stop()
	before, err := r.metrics("process_cpu_seconds_total")
	if err != nil {
		return "", err
	}
	var group errgroup.Group
	group.SetLimit(16)
	body := request(tools, false)
	for range requests {
		group.Go(func() error { return post(r.proxy, body) })
	}
	if err := group.Wait(); err != nil {
		return "", err
	}
	after, err := r.metrics("process_cpu_seconds_total")
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("requests a second on one core: %.0f", requests/(after[0]-before[0])), nil
}

func firstToken(binary, tools string) (string, error) {
	finish := make(chan struct{})
	close(finish)
	r, err := startWith(binary, tools, streaming(finish))
	if err != nil {
		return "", err
	}
	defer r.stop()
	body, times := request(tools, true), map[string][]time.Duration{}
	for range 2000 {
		for _, url := range []string{r.upstream.URL, r.proxy} {
			began := time.Now()
			reply, err := open(url, body)
			if err != nil {
				return "", err
			}
			events := bufio.NewReader(reply)
			_, err = events.ReadString('\n')
			times[url] = append(times[url], time.Since(began))
			_, _ = events.WriteTo(io.Discard)
			if err := errors.Join(err, reply.Close()); err != nil {
				return "", err
			}
		}
	}
	direct, proxied := slices.Sorted(slices.Values(times[r.upstream.URL])), slices.Sorted(slices.Values(times[r.proxy]))
	added := func(percentile int) time.Duration {
		at := len(direct) * percentile / 100
		return (proxied[at] - direct[at]).Round(10 * time.Microsecond)
	}
	return fmt.Sprintf("added to the first token: median %v, 99th percentile %v", added(50), added(99)), nil
}

func openStreams(binary, tools string) (string, error) {
	const streams = 2000
	finish := make(chan struct{})
	r, err := startWith(binary, tools, streaming(finish))
	if err != nil {
		return "", err
	}
	defer r.stop()
	defer close(finish)
	idle, err := r.memory()
	if err != nil {
		return "", err
	}
	body := request(tools, true)
	for range streams {
		reply, err := open(r.proxy, body)
		if err != nil {
			return "", err
		}
		defer reply.Close()
	}
	busy, err := r.memory()
	return fmt.Sprintf("idle: %s\n%d open streams: %s", idle, streams, busy), err
}

// editedCatalogs fills the caches with lists of 1,000 tools that each differ in one.
func editedCatalogs(binary, tools string) (string, error) {
	given, many := gjson.Parse(tools).Array(), make([]string, 1000)
	for i := range many {
		tool := given[i%len(given)]
		many[i], _ = sjson.Set(tool.Raw, "function.name", fmt.Sprintf("n%d_%s", i, tool.Get("function.name").Str))
	}
	r, err := start(binary, answering, "TOOLSIFT_EMBEDDINGS_ENABLED=false")
	if err != nil {
		return "", err
	}
	defer r.stop()
	peak := 0.0
	for i := range 1000 {
		many[0], _ = sjson.Set(many[0], "function.description", fmt.Sprint("Edition ", i))
		if err := post(r.proxy, request("["+strings.Join(many, ",")+"]", false)); err != nil {
			return "", err
		}
		heap, err := r.metrics("go_memstats_heap_inuse_bytes")
		if err != nil {
			return "", err
		}
		peak = max(peak, heap[0])
	}
	return fmt.Sprintf("1,000 catalogs of 1,000 tools, without the model: peak heap %.0f MB", peak/1e6), nil
}
