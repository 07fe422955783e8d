package catalog

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"toolsift/internal/policy"
	"toolsift/internal/skills"
	"toolsift/rewrite"
	"toolsift/rewrite/messages"
	"toolsift/rewrite/responses"
	"toolsift/routing"
)

func open(t *testing.T) *Store {
	t.Helper()
	logger := slog.New(slog.DiscardHandler)
	registry, err := skills.Open("", nil, logger)
	if err != nil {
		t.Fatal(err)
	}
	s := NewStore(Options{SmallCatalog: 12, Searchable: true, IndexTokens: 4000, CacheBytes: 128 << 20}, registry, routing.NewRouter(routing.Options{TokenBudget: 6000, CacheBytes: 1 << 20, Logger: logger}))
	t.Cleanup(s.Close)
	return s
}

func list(names ...string) string {
	return `[{"name":"` + strings.Join(names, `"},{"name":"`) + `"}]`
}

func parse(s *Store, body []byte, tenant *policy.Tenant) (*rewrite.Request, error) {
	return rewrite.Endpoint{Protocol: messages.Protocol}.ReadRequest(body, rewrite.Limits{Depth: 512, Tools: 10_000}, &rewrite.Known{Tools: func(rest string) *rewrite.Toolset {
		if known := s.Recognise(messages.Protocol, rest, tenant); known != nil {
			return known.Toolset()
		}
		return nil
	}})
}

// read overwrites the body afterwards, as the proxy's buffer pool will.
func read(t *testing.T, s *Store, body string, tenant *policy.Tenant) *Catalog {
	t.Helper()
	buffer := []byte(body)
	request, err := parse(s, buffer, tenant)
	if err != nil {
		t.Fatal(err)
	}
	c := s.Of(request.Toolset, tenant)
	clear(buffer)
	return c
}

func names(c *Catalog) string {
	var names []string
	for i := range c.Tools {
		names = append(names, c.Name(i))
	}
	return fmt.Sprint(names)
}

func TestCatalogIsRecognisedByItsBytes(t *testing.T) {
	s := open(t)
	first := read(t, s, `{"tools":`+list("a", "b")+`}`, nil)
	// Of the same length, and with the first as its start.
	for other, want := range map[string]string{list("a", "c"): "[a c]", list("a", "b", "c"): "[a b c]"} {
		if c := read(t, s, `{"tools":`+other+`}`, nil); names(c) != want {
			t.Errorf("%s was read as %s", other, names(c))
		}
	}
	if again := read(t, s, `{"model":"m", "tools" : `+list("a", "b")+` ,"stream":true}`, nil); again != first || names(again) != "[a b]" {
		t.Errorf("the same list gave another catalog, of %s", names(again))
	}
	if _, err := parse(s, []byte(`{"tools":`+list("a", "b")+`]}`), nil); err == nil {
		t.Error("a known list hid malformed JSON after it")
	}
}

func TestTenantsDoNotShareACatalog(t *testing.T) {
	s := open(t)
	tenants := []*policy.Tenant{{Name: "one", Deny: []string{"a"}}, {Name: "two", Deny: []string{"b"}}}
	for range 2 {
		for i, want := range []string{"[b]", "[a]"} {
			if c := read(t, s, `{"tools":`+list("a", "b")+`}`, tenants[i]); names(c) != want {
				t.Errorf("tenant %s got %s", tenants[i].Name, names(c))
			}
		}
	}
}

func TestSearchTakesSloppyArguments(t *testing.T) {
	c := read(t, open(t), `{"tools":`+list(strings.Fields("a b c d e f g h i j k get_weather send_mail")...)+`}`, nil)
	for _, arguments := range []string{
		`{"names":["send_mail"]}`, `{"names":"get_weather, send_mail"}`, `{"names":"[\"send_mail\"]"}`, `{"query":"mail"}`, `{"q":"send a mail"}`,
	} {
		if found := c.Search(t.Context(), arguments).Found; !slices.Contains(found, 12) {
			t.Errorf("%s found %v", arguments, found)
		}
	}
}

func TestProtocolsShareNoCatalog(t *testing.T) {
	s, tools := open(t), list("a", "b")
	first := read(t, s, `{"tools":`+tools+`}`, nil)
	other, err := rewrite.Endpoint{Protocol: responses.Protocol}.ReadRequest([]byte(`{"tools":`+tools+`}`), rewrite.Limits{Depth: 8, Tools: 8}, nil)
	if err != nil {
		t.Fatal(err)
	}
	if s.Recognise(responses.Protocol, tools, nil) != nil || s.Of(other.Toolset, nil) == first {
		t.Error("a list was taken for the one that another protocol has read")
	}
	if s.Recognise(messages.Protocol, tools, nil) != first {
		t.Error("the first protocol's catalog is gone")
	}
}
