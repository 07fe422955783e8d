package agent_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"toolsift/internal/catalog/agent"
	"toolsift/rewrite"
)

// tool returns a tool whose parameters are all required.
func tool(name, description string, parameters ...string) rewrite.Tool {
	properties := map[string]struct{}{}
	for _, parameter := range parameters {
		properties[parameter] = struct{}{}
	}
	schema, _ := json.Marshal(map[string]any{"properties": properties, "required": parameters})
	return rewrite.Tool{Name: name, Description: description, Schema: string(schema)}
}

// served returns ten tools for each noun. Their names follow format, which takes a noun and a verb.
func served(format, nouns string) []rewrite.Tool {
	var tools []rewrite.Tool
	for noun := range strings.FieldsSeq(nouns) {
		for verb := range strings.FieldsSeq("get list create update delete archive restore share lock tag") {
			tools = append(tools, tool(fmt.Sprintf(format, noun, verb), "Work on one "+noun+".", "id"))
		}
	}
	return tools
}

const nouns = "invoice ticket album recipe vehicle lecture parcel garden"

// flat returns 80 tools that carry no prefix.
func flat() []rewrite.Tool { return served("%[2]s_%[1]s", nouns) }

func guessed(lists ...[]rewrite.Tool) map[string]agent.Reason {
	tools := slices.Concat(lists...)
	reasons := map[string]agent.Reason{}
	for i, reason := range agent.OwnTools(tools) {
		if reason != "" {
			reasons[tools[i].Name] = reason
		}
	}
	return reasons
}

func TestFewToolsBesideServersAreOwnInAnyOrder(t *testing.T) {
	few := []rewrite.Tool{tool("ponder", ""), tool("ask_user", ""), tool("Plan", "")}
	want := map[string]agent.Reason{"ponder": agent.Unprefixed, "ask_user": agent.Unprefixed, "Plan": agent.Unprefixed}
	random := rand.New(rand.NewPCG(1, 2))
	for _, format := range []string{"mcp__%s__%s", "mcp_%s_%s", "%s__%s", "%s_%s", "%s-%s", "%s.%s", "%s/%s"} {
		tools := slices.Concat(few, served(format, nouns))
		for range 10 {
			random.Shuffle(len(tools), func(i, j int) { tools[i], tools[j] = tools[j], tools[i] })
			if got := guessed(tools); !maps.Equal(got, want) {
				t.Fatalf("%s: got %v", format, got)
			}
		}
	}
}

func TestOnlyMarkedNamespacesAreServersBesideMCP(t *testing.T) {
	tools := append(served("%[2]s_%[1]s", "invoice"), tool("spawn", ""))
	for i := range tools {
		tools[i].Namespace = "mcp__billing"
	}
	tools[len(tools)-1].Namespace = "team"
	if got := guessed(tools); !maps.Equal(got, map[string]agent.Reason{"spawn": agent.Unprefixed}) {
		t.Errorf("got %v", got)
	}
}

func TestToolsAreKnownByWhatTheyDo(t *testing.T) {
	kit := []rewrite.Tool{
		tool("sandbox", "Runs a shell command and returns its output.", "cmd"),
		tool("peek", "Shows the contents of a file.", "path"),
		tool("scribble", "Write text to a file.", "file_path", "text"),
		tool("str_replace_editor", "", "command", "path"),
		tool("rummage", "Search files for a regular expression.", "pattern"),
	}
	want := map[string]agent.Reason{}
	for _, tool := range kit {
		want[tool.Name] = agent.General
	}
	if got := guessed(flat()[:40], kit, flat()[40:]); !maps.Equal(got, want) {
		t.Errorf("got %v", got)
	}

	for _, test := range []struct {
		tool rewrite.Tool
		want agent.Reason
	}{
		{tool("Bash", "", "command"), agent.General},
		{tool("run_terminal_cmd", "在终端中运行命令", "command"), agent.General},
		{tool("shell_exec", "", "id", "command"), agent.General},
		{tool("developer__shell", "", "command"), agent.General},
		{tool("final_result_Invoice", "An invoice."), agent.EndsRun},
		{tool("final_answer", "Gives the solution."), agent.EndsRun},
		{tool("attempt_completion", "Use it once the work is complete.", "result"), agent.EndsRun},
		{tool("wrap_up", "Call this when the task is done."), agent.EndsRun},
		{tool("transfer_to_billing", "Handoff to the Billing agent."), agent.HandsOver},
		{tool("ToolSearch", "Loads more tools.", "query"), agent.ToolSearch},
		{tool("tool_finder", "Loads more tools.", "query"), agent.ToolSearch},
		{tool("summon", "Fetches the schemas of deferred tools.", "query"), agent.ToolSearch},

		{tool("tool_search", "Search the shop for garden tools.", "query"), ""},
		{tool("transfer_to_savings", "Move money to another person.", "amount"), ""},
		{tool("complete_task", "Mark a task as completed.", "task_id"), ""},
		{tool("finish", "Translate a text.", "text"), ""},
		{tool("exec_in_pod", "Execute a command in a container.", "pod", "command"), ""},
		{tool("read_file", "Read a file.", "path"), ""},
	} {
		if got := guessed([]rewrite.Tool{test.tool}, flat()); got[test.tool.Name] != test.want || len(got) > 1 {
			t.Errorf("%s: got %v, want %q", test.tool.Name, got, test.want)
		}
	}
}

func TestFileToolsWithoutAShellCountAtAnEndOfTheList(t *testing.T) {
	files := []rewrite.Tool{tool("read_file", "", "path"), tool("write_file", "", "path")}
	if first, last := guessed(files, flat()), guessed(flat(), files); len(first) != 2 || len(last) != 2 {
		t.Errorf("got %v at the start, and %v at the end", first, last)
	}
	if got := guessed(flat()[:40], files, flat()[40:]); len(got) != 0 {
		t.Errorf("got %v in the middle", got)
	}
}

func TestToolsListedAmongAKitAreOwn(t *testing.T) {
	kit := []rewrite.Tool{tool("bash", "", "command"), tool("ponder", ""), tool("read", "", "path"), tool("edit", "", "path")}
	for _, got := range []map[string]agent.Reason{guessed(kit, flat()), guessed(flat(), kit)} {
		if len(got) != len(kit) || got["ponder"] != agent.Adjacent {
			t.Errorf("got %v", got)
		}
	}
	if got := guessed(flat()[:40], kit, flat()[40:]); got["ponder"] != "" {
		t.Errorf("got %v in the middle", got)
	}
}

func TestAnAgentWithoutServersKeepsEveryTool(t *testing.T) {
	kit := []rewrite.Tool{tool("bash", "", "command"), tool("read", "", "path"), tool("edit", "", "path")}
	if got := guessed(kit, flat()[:20]); len(got) != 23 {
		t.Errorf("got %v", got)
	}
}

func TestAServersFileToolsAreRouted(t *testing.T) {
	tools := []rewrite.Tool{
		tool("bash", "", "command"),
		tool("disk__read_file", "Read a file.", "path"),
		tool("get_file_contents", "Get the contents of a file.", "owner", "repo", "path"),
	}
	if got := guessed(tools, flat()); !maps.Equal(got, map[string]agent.Reason{"bash": agent.General}) {
		t.Errorf("got %v", got)
	}
}

func TestToolsThatEachWriteOneKindOfFileAreRouted(t *testing.T) {
	tools := []rewrite.Tool{tool("bash", "", "command")}
	for _, kind := range []string{"speech", "chart", "slides"} {
		tools = append(tools, tool("make_"+kind, "Save the "+kind+" to a file.", "path"))
	}
	if got := guessed(tools, flat()); len(got) != 1 {
		t.Errorf("got %v", got)
	}
}

func TestALargeGroupIsRouted(t *testing.T) {
	var handovers []rewrite.Tool
	for i := range 50 {
		handovers = append(handovers, tool(fmt.Sprint("transfer_to_agent_", i), ""))
	}
	for name, tools := range map[string][]rewrite.Tool{
		"verbs are no servers":  append(flat(), tool("ponder", "")),
		"many beside a server":  append(flat(), served("mcp__%s__%s", nouns+" a b c d e f g h i j")...),
		"as many as are served": append(flat()[:20], served("%s__%s", "a b")...),
		"many handovers":        handovers,
	} {
		if got := guessed(tools); len(got) != 0 {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
