package rewrite_test

import (
	"net/http"
	"testing"

	"toolsift/rewrite"
	"toolsift/rewrite/internal/rawjson"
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
		`[{"error":{"message":"tools[0].function_declarations[3].name: maximum length 64"}}]`:                                                               {Definition: true},
		`{"error":{"message":"Timeout while downloading the image."}}`:                                                                                      {Unrelated: true},
		`{"error":{"message":"Failed to call a function.","code":"tool_use_failed","failed_generation":"my prompt is too long"}}`:                           {Rejection: "Failed to call a function.\nmy prompt is too long"},
	} {
		if got := rewrite.ReadError(http.StatusBadRequest, body).Complaint(); got != want {
			t.Errorf("%s: got %+v, want %+v", body, got, want)
		}
	}
}

func TestComplaints(t *testing.T) {
	for message, want := range map[string]rewrite.Complaint{
		"Invalid 'tools': array too long. Expected an array with maximum length 128, but got an array with length 129 instead.": {MaxTools: 128},
		"Invalid 'tools[3].function.name': string too long. Expected a string with maximum length 64.":                          {Definition: true},
		"attempted to call tool 'functions.put' which was not in request.tools":                                                 {Missing: "put"},
		"No tool output found for custom tool call call_1.":                                                                     {CallWithoutResult: rewrite.Call{ID: "call_1", FreeText: true}},
		"Item 'rs_1' of type 'reasoning' was provided without its required following item.":                                     {Orphan: "rs_1"},
		"Maximum tools limit reached. 407 tools have been provided but the maximum is 350.":                                     {MaxTools: 350},
		"'tools' : maximum number of items is 128":                                                                              {MaxTools: 128},
		"Too many tools: got 300, at most 256 tools are allowed":                                                                {MaxTools: 256},
		"The request has 1,200 functions, which exceeds the limit of 1,024.":                                                    {MaxTools: 1024},
		"The maximum number of tools allowed is 64, and 70 were given.":                                                         {MaxTools: 64},
		"This model's maximum context length is 8192 tokens. You requested 9000 tokens (900 in the functions).":                 {TooLarge: true, Window: 8192, Excess: 808},
		"Input validation error: `inputs` tokens + `max_new_tokens` must be <= 4096. Given: 5000 `inputs` tokens":               {TooLarge: true, Window: 4096},
		"Input validation error: `inputs` must have less than 4096 tokens. Given: 5000":                                         {TooLarge: true},
		"<400> InternalError.Algo.InvalidParameter: Range of input length should be [1, 30720]":                                 {TooLarge: true, Window: 30720},
		"Please reduce the length of the messages or completion.":                                                               {TooLarge: true},
		"Prompt exceeds max length": {TooLarge: true},
		"Prompt 超长":                 {TooLarge: true},
		"The messages and tools exceed the limit of 128000 tokens.":                                                                                        {TooLarge: true},
		"Invalid 'tools[2].function.description': string too long. Expected a string with maximum length 1024, but got a string with length 4394 instead.": {MaxDescription: 1024, Definition: true},
		"tools.0.custom.description: String should have at most 4096 characters":                                                                           {MaxDescription: 4096, Definition: true},
		"Invalid 'tools[2].function.parameters.properties.q.description': maximum length 200.":                                                             {Definition: true},
		"messages.0: `tool_use` ids were found without `tool_result` blocks immediately after: toolu_1. Each must have one.":                               {CallWithoutResult: rewrite.Call{ID: "toolu_1"}},
		"messages.0.content.0: unexpected `tool_use_id` found in `tool_result` blocks: toolu_2. Each must have one.":                                       {ResultWithoutCall: "toolu_2"},
		"The block is bound to a different conversation.":                                                                                                  {Signature: true},
	} {
		for _, body := range []string{`{"error":{"message":` + rawjson.Quote(message) + `}}`, `[{"error":` + rawjson.Quote(message) + `}]`} {
			if got := rewrite.ReadError(400, body).Complaint(); got != want {
				t.Errorf("%s: got %+v, want %+v", body, got, want)
			}
		}
	}
}
