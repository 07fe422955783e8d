package proxy_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/responses"
)

// TestSDKFormsAreClassified fails when an upgrade of an SDK brings a request
// field, a kind of input or a kind of tool that nobody has looked at. If the new
// one can add, define, name or remove a tool, teach it to rewrite's
// changeFilter or readTool. Then list it here.
func TestSDKFormsAreClassified(t *testing.T) {
	for _, c := range []struct {
		sdkType        any
		read, toolless string
	}{
		{
			openai.ChatCompletionNewParams{}, "Messages Tools ToolChoice Functions FunctionCall WebSearchOptions ParallelToolCalls",
			`Model FrequencyPenalty Logprobs MaxCompletionTokens MaxTokens N PresencePenalty PromptCacheKey SafetyIdentifier Seed Store Temperature
			TopLogprobs TopP User Audio LogitBias Metadata Modalities Moderation PromptCacheRetention ReasoningEffort ServiceTier Stop StreamOptions
			Verbosity Prediction PromptCacheOptions ResponseFormat`,
		},
		{openai.ChatCompletionMessageParamUnion{}, "OfSystem OfDeveloper", "OfUser OfAssistant OfTool OfFunction"},
		{openai.ChatCompletionToolUnionParam{}, "OfFunction OfCustom", ""},
		{
			// The tools of a stored Prompt are unknown to the request, so their calls count as undeclared.
			responses.ResponseNewParams{}, "Input Tools ToolChoice ParallelToolCalls PreviousResponseID Conversation",
			`Prompt Background Instructions MaxOutputTokens MaxToolCalls PromptCacheKey SafetyIdentifier Store Temperature TopLogprobs TopP User
			ContextManagement Include Metadata Moderation PromptCacheRetention ServiceTier StreamOptions Truncation AccessPrograms BackgroundOptions
			Image Model PromptCacheOptions Reasoning Text`,
		},
		{
			responses.ResponseInputItemUnionParam{}, "OfToolSearchOutput OfAdditionalTools OfConfigurationUpdate OfMcpListTools",
			`OfMessage OfInputMessage OfOutputMessage OfFileSearchCall OfComputerCall OfComputerCallOutput OfWebSearchCall OfFunctionCall
			OfFunctionCallOutput OfToolSearchCall OfReasoning OfCompaction OfImageGenerationCall OfCodeInterpreterCall OfLocalShellCall
			OfLocalShellCallOutput OfShellCall OfShellCallOutput OfApplyPatchCall OfApplyPatchCallOutput OfMcpApprovalRequest OfMcpApprovalResponse
			OfMcpCall OfCustomToolCallOutput OfCustomToolCall OfCompactionTrigger OfItemReference OfProgram OfProgramOutput`,
		},
		{
			responses.ToolUnionParam{},
			`OfFunction OfCustom OfNamespace OfToolSearch OfMcp OfFileSearch OfComputer OfComputerUsePreview OfWebSearch OfCodeInterpreter
			OfProgrammaticToolCalling OfImageGeneration OfLocalShell OfShell OfWebSearchPreview OfApplyPatch`, "",
		},
		{
			anthropic.BetaMessageNewParams{}, "Messages Tools ToolChoice MCPServers Thread",
			`MaxTokens Model InferenceGeo UserProfileID WorkspaceID Container FallbackCreditToken Fallbacks Speed BillingPolicy CacheControl Compaction
			ContextManagement Diagnostics Metadata OutputConfig OutputFormat ServiceTier StopSequences System Thinking Betas`,
		},
		{
			anthropic.BetaContentBlockParamUnion{}, "OfToolResult OfToolSearchToolResult OfCompaction OfToolAddition OfToolRemoval OfMCPToolListing",
			`OfText OfImage OfDocument OfSearchResult OfThinking OfRedactedThinking OfToolUse OfServerToolUse OfWebSearchToolResult OfWebFetchToolResult
			OfAdvisorToolResult OfCodeExecutionToolResult OfBashCodeExecutionToolResult OfTextEditorCodeExecutionToolResult OfMCPToolUse
			OfMCPToolResult OfContainerUpload OfFallback`,
		},
		{anthropic.BetaRequestToolAdditionBlockToolUnionParam{}, "OfToolReference OfMCPToolReference OfMCPToolsetReference OfToolDefinition", ""},
		{
			anthropic.BetaToolUnionParam{},
			`OfTool OfMCPToolset OfToolSearchToolBm25_20251119 OfToolSearchToolRegex20251119 OfBrowserToolset20260801 OfComputerToolset20260801
			OfWebFetchTool20250910 OfWebFetchTool20260209 OfWebFetchTool20260309 OfWebFetchTool20260318 OfBashTool20241022 OfBashTool20250124
			OfCodeExecutionTool20250522 OfCodeExecutionTool20250825 OfCodeExecutionTool20260120 OfCodeExecutionTool20260521 OfComputerUseTool20241022
			OfComputerUseTool20250124 OfComputerUseTool20251124 OfMemoryTool20250818 OfTextEditor20241022 OfTextEditor20250124 OfTextEditor20250429
			OfTextEditor20250728 OfWebSearchTool20250305 OfWebSearchTool20260209 OfWebSearchTool20260318 OfAdvisorTool20260301`, "",
		},
	} {
		known, sdkType := strings.Fields(c.read+" "+c.toolless), reflect.TypeOf(c.sdkType)
		for field := range sdkType.Fields() {
			if field.IsExported() && !slices.Contains(known, field.Name) {
				t.Errorf("%s.%s is not classified", sdkType, field.Name)
			}
		}
	}
}
