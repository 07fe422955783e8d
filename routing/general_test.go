package routing_test

import (
	"fmt"
	"strings"
	"testing"

	"toolsift/routing"
)

// requiring returns a tool that requires some string parameters.
func requiring(name, description string, parameters ...string) routing.Tool {
	var properties, required []string
	for _, p := range parameters {
		properties, required = append(properties, fmt.Sprintf(`%q:{"type":"string"}`, p)), append(required, fmt.Sprintf("%q", p))
	}
	schema := `{"properties":{` + strings.Join(properties, ",") + `},"required":[` + strings.Join(required, ",") + `]}`
	return routing.Tool{Name: name, Description: description, Schema: schema, Size: 400}
}

func TestGeneralToolsAreKnownByStructureAndMeaning(t *testing.T) {
	f := keywordsOnly(t,
		requiring("put", "Write content to a file, and replace what it held.", "target_path", "body"),
		requiring("grab", "Fetch any URL on the internet.", "url"),
		requiring("sh", "Run a command in the shell of a terminal.", "cmd"),
		requiring("zap", "Delete a resource of any kind.", "resource_type", "id"),
		// These have only the words, only the parameter, or too many parameters of their own.
		requiring("write_file", "Write the content of the tax file.", "year"),
		requiring("tempo", "Measure the tempo of a song.", "path"),
		requiring("commit_file", "Write content to a file of a repository.", "owner", "repo", "branch", "path"),
		requiring("search_tweets", "Search for tweets.", "query"))
	got := f.names(f.General())
	wantAll(t, got, "put", "grab", "sh", "zap")
	wantNone(t, got, "write_file", "tempo", "commit_file", "search_tweets", "order_taxi")
}

func TestAServersGeneralToolsFollowItsSpecialOnes(t *testing.T) {
	tools := office(requiring("ops__pipeline_start", "Starts a pipeline.", "name"))
	for i := range 30 {
		tools = append(tools, requiring(fmt.Sprint("ops__special", i), "", "name"))
	}
	tools = append(tools, requiring("ops__apply", "", "manifest"), requiring("ops__list_zones", ""), requiring("shop__list_aisles", ""))
	f := newFixture(t, routing.Options{}, tools)
	got := f.picked(user("a new pipeline"))
	wantAll(t, got, "ops__apply", "ops__list_zones")
	wantNone(t, got, "shop__list_aisles")
	wantAll(t, f.names(f.GeneralIn(f.Product(f.position("ops__pipeline_start")))), "ops__apply", "ops__list_zones")
}

func TestAFailureAsksForNoToolOfAnotherServer(t *testing.T) {
	f := keywordsOnly(t, tool("web__fetch", "", routing.Hints{}), tool("web__clear_cache", "", routing.Hints{}), tool("notes__open_node", "", routing.Hints{}))
	r := f.rank(user("go on"), f.call("web__fetch"), result("Error: cannot open the node. Please clear the cache."))
	wantAll(t, f.names(r.Picked[:r.Confident]), "web__clear_cache")
	wantNone(t, f.names(r.Picked[:r.Confident]), "notes__open_node")
}
