package proxy_test

import (
	"errors"
	"net/http"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	anthropicoption "github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/openai/openai-go/v3"
	openaioption "github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"
)

// bySDK sends the scene's request with the vendor's own client, which keeps its
// default retries, and returns the arguments of the first call in the reply.
func (s *scene) bySDK() (string, error) {
	ctx, body := s.Context(), []byte(s.request())
	client := openai.NewClient(openaioption.WithBaseURL(s.proxy().url+"/v1"), openaioption.WithAPIKey("test-key"), openaioption.WithHTTPClient(s.rig.client))
	raw := openaioption.WithRequestBody("application/json", body)
	switch {
	case s.is("messages"):
		return s.byAnthropicSDK(body)
	case s.is("chat") && s.stream:
		var sum openai.ChatCompletionAccumulator
		stream := client.Chat.Completions.NewStreaming(ctx, openai.ChatCompletionNewParams{}, raw)
		for stream.Next() {
			sum.AddChunk(stream.Current())
		}
		if stream.Err() != nil {
			return "", stream.Err()
		}
		return sum.Choices[0].Message.ToolCalls[0].Function.Arguments, nil
	case s.is("chat"):
		completion, err := client.Chat.Completions.New(ctx, openai.ChatCompletionNewParams{}, raw)
		if err != nil {
			return "", err
		}
		return completion.Choices[0].Message.ToolCalls[0].Function.Arguments, nil
	case s.stream:
		arguments, stream := "", client.Responses.NewStreaming(ctx, responses.ResponseNewParams{}, raw)
		for stream.Next() {
			if event := stream.Current(); event.Type == "response.function_call_arguments.delta" {
				arguments += event.Delta
			}
		}
		return arguments, stream.Err()
	}
	response, err := client.Responses.New(ctx, responses.ResponseNewParams{}, raw)
	if err != nil {
		return "", err
	}
	return response.Output[0].AsFunctionCall().Arguments, nil
}

func (s *scene) byAnthropicSDK(body []byte) (string, error) {
	client := anthropic.NewClient(anthropicoption.WithBaseURL(s.rig.url), anthropicoption.WithAPIKey("test-key"), anthropicoption.WithHTTPClient(s.rig.client))
	raw := anthropicoption.WithRequestBody("application/json", body)
	message, err := &anthropic.Message{}, error(nil)
	if s.stream {
		stream := client.Messages.NewStreaming(s.Context(), anthropic.MessageNewParams{}, raw)
		for stream.Next() {
			err = errors.Join(err, message.Accumulate(stream.Current()))
		}
		err = errors.Join(err, stream.Err())
	} else {
		message, err = client.Messages.New(s.Context(), anthropic.MessageNewParams{}, raw)
	}
	if err != nil {
		return "", err
	}
	return string(message.Content[0].Input), nil
}

func TestOfficialClients(t *testing.T) {
	play(t, behaviours{
		"a search and a repair are one reply": func(s *scene) {
			s.add("user", aboutWeather)
			s.script(searchAndRepair...)
			arguments, err := s.bySDK()
			s.expect(err == nil && arguments == `{"to":"ann"}`, "got %s, %v", arguments, err)
		},
		"a rejection is raised, and not retried": func(s *scene) {
			s.add("user", aboutWeather)
			s.script(calling("get_weather", invented))
			_, err := s.bySDK()
			if s.expectRounds(3); err == nil {
				s.Fatal("no error")
			}
			if e, ok := errors.AsType[*openai.Error](err); ok {
				s.expect(e.StatusCode == http.StatusUnprocessableEntity && e.Code == "invalid_tool_call", "got %v", e.RawJSON())
			} else {
				s.expectIn(err.Error(), "invalid tool call", "mood")
			}
		},
	}, dialects...)
}
