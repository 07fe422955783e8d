package rewrite_test

import (
	"net/http"
	"testing"

	"toolsift/rewrite"
)

func TestComplaintsOfSize(t *testing.T) {
	type complaint = rewrite.Complaint
	for body, want := range map[string]complaint{
		`{"error":{"message":"This model's maximum context length is 16384 tokens. However, your messages resulted in 20000 tokens."}}`:                     {TooLarge: true, Window: 16384, Excess: 3616},
		`{"error":{"message":"Your input exceeds the context window of this model.","code":"context_length_exceeded"}}`:                                     {TooLarge: true},
		`{"error":{"message":"prompt is too long: 210000 tokens > 200000 maximum"}}`:                                                                        {TooLarge: true, Window: 200000, Excess: 10000},
		`[{"error":{"message":"The input token count (1100000) exceeds the maximum number of tokens allowed (1048576)."}}]`:                                 {TooLarge: true, Window: 1048576, Excess: 51424},
		`{"message":"Input is too long for requested model."}`:                                                                                              {TooLarge: true},
		`{"error":{"message":"the request exceeds the available context size","type":"exceed_context_size_error","n_prompt_tokens":9000,"n_ctx":8192}}`:     {TooLarge: true, Window: 8192, Excess: 808},
		`{"error":"the prompt is longer than the context length currently available to the model"}`:                                                         {TooLarge: true},
		`{"error":"Cannot truncate prompt with n_keep (9000) >= n_ctx (4096)"}`:                                                                             {TooLarge: true, Window: 4096},
		`{"error":"Trying to keep the first 9000 tokens when context the overflows. However, the model is loaded with context length of only 4096 tokens"}`: {TooLarge: true, Window: 4096},
		`[{"error":{"message":"tools[0].function_declarations: [FIELD_INVALID] At most 512 function declarations can be specified."}}]`:                     {MaxTools: 512},
		`[{"error":{"message":"tools[0].function_declarations[3].name: maximum length 64"}}]`:                                                               {},
		`{"error":{"message":"Timeout while downloading the image."}}`:                                                                                      {Unrelated: true},
		`{"error":{"message":"Failed to call a function.","code":"tool_use_failed","failed_generation":"my prompt is too long"}}`:                           {Unrelated: true},
	} {
		if got := rewrite.ReadError(http.StatusBadRequest, body).Complaint(); got != want {
			t.Errorf("%s: got %+v, want %+v", body, got, want)
		}
	}
}
