package demo

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"

	"golang.org/x/sync/errgroup"

	"toolsift/proxy"
)

// stage is the proxy at work, as the application sees it.
type stage struct {
	baseURL, adminURL string
	// tools are all that the application has. It sends them in every request, and knows nothing of toolsift.
	tools []json.RawMessage
}

// onStage runs sidecar in front of model until play returns. It uses only the loopback interface.
func onStage(ctx context.Context, sidecar proxy.Server, model *upstream, play func(context.Context, stage) error) error {
	var listeners [3]net.Listener
	for i := range listeners {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		defer l.Close()
		listeners[i] = l
	}
	api, traffic, admin := listeners[0], listeners[1], listeners[2]
	s := stage{baseURL: "http://" + traffic.Addr().String() + "/v1", adminURL: "http://" + admin.Addr().String()}
	if err := json.Unmarshal(exampleTools, &s.tools); err != nil {
		return err
	}

	server := &http.Server{Handler: model}
	defer server.Close()
	go func() { _ = server.Serve(api) }() // if it fails, so does the first request

	sidecar.Settings.Upstream, sidecar.Logger = "http://"+api.Addr().String()+"/v1", slog.New(slog.DiscardHandler)
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return sidecar.Serve(ctx, traffic, admin) })
	group.Go(func() error {
		defer stop()
		return play(ctx, s)
	})
	return group.Wait()
}

// ask sends a history with an API key. It returns the model's message, and the tokens of the request.
func (s stage) ask(ctx context.Context, key string, history []message) (message, int, error) {
	payload, err := json.Marshal(request{"scripted", history, s.tools})
	if err != nil {
		return message{}, 0, err
	}
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, s.baseURL+"/chat/completions", bytes.NewReader(payload))
	if err != nil {
		return message{}, 0, err
	}
	post.Close = true
	post.Header.Set("Content-Type", "application/json")
	post.Header.Set("Authorization", "Bearer "+key)
	response, err := http.DefaultClient.Do(post)
	if err != nil {
		return message{}, 0, err
	}
	defer response.Body.Close()
	answer, err := readAnswer(response)
	return answer, tokens(len(payload)), err
}

func readAnswer(response *http.Response) (message, error) {
	raw, err := io.ReadAll(response.Body)
	if err != nil {
		return message{}, err
	}
	if response.StatusCode != http.StatusOK {
		return message{}, fmt.Errorf("%s: %s", response.Status, raw)
	}
	var reply completion
	if err := json.Unmarshal(raw, &reply); err != nil {
		return message{}, err
	}
	if len(reply.Choices) != 1 {
		return message{}, errors.New("the reply is not one message")
	}
	return reply.Choices[0].Message, nil
}
