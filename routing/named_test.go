package routing_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"toolsift/routing"
)

func withFamilies(t *testing.T) fixture {
	return keywordsOnly(t,
		tool("generate_uuid", "Generate a UUID.", routing.Hints{}),
		tool("generate_uuid_v4", "Generate a UUID.", routing.Hints{}),
		tool("generate_uuid_v7", "Generate a UUID.", routing.Hints{}),
		tool("office__fax_old", "", routing.Hints{Family: "fax", Version: "1"}),
		tool("office__fax_new", "Fax an old or new page.", routing.Hints{Family: "fax", Version: "2"}))
}

func TestAToolThatTheUserNamesMustBeSent(t *testing.T) {
	f := withFamilies(t)
	for text, want := range map[string][]string{
		"Call generate_uuid_v4":                                     {"generate_uuid_v4"},
		"请调用Generate_UUID_V4。":                                      {"generate_uuid_v4"},
		"Call generate_uuid.":                                       {"generate_uuid"},
		"Compare generate_uuid_v4 with generate_uuid_v7":            {"generate_uuid_v4", "generate_uuid_v7"},
		"Use `fax_old` for this page":                               {"office__fax_old"},
		"run_sql, play_song, order_taxi, read_file and count_words": {"run_sql", "play_song", "order_taxi", "read_file", "count_words"},
	} {
		r := f.rank(user(text))
		wantAll(t, f.names(r.Picked[:r.Confident]), want...)
	}
}

func TestAFamilyHidesNoMemberThatIsAskedFor(t *testing.T) {
	f := withFamilies(t)
	wantNone(t, f.picked(user("Generate a UUID")), "generate_uuid_v4")
	for _, conversation := range [][]routing.Message{
		{user("Generate a UUID of version 4")},
		{user("Call generate_uuid_v4"), reply("Now?"), user("yes")},
		{user("Generate a UUID"), reply("Shall I use generate_uuid_v4?"), user("yes")},
		{system("Always make ids with generate_uuid_v4."), user("Generate a UUID")},
	} {
		wantAll(t, f.picked(conversation...), "generate_uuid_v4")
	}
	wantAll(t, f.search("generate_uuid_v4"), "generate_uuid_v4")
	wantAll(t, f.search("generate a uuid"), "generate_uuid_v4", "generate_uuid_v7")
}

func TestAQueryLoadsEachNameThatItHas(t *testing.T) {
	names := []string{"mcp__github__get_me", "think"}
	for i := range 25 {
		names = append(names, fmt.Sprint("mcp__github__get_report_", i))
	}
	tools := office(crowd(60, 400)...)
	for _, name := range names {
		tools = append(tools, tool(name, "", routing.Hints{}))
	}
	f := newFixture(t, routing.Options{}, tools)
	for _, separator := range []string{" ", ",", ", ", "\n"} {
		if got := f.search(strings.Join(names, separator)); !slices.Equal(got, names) {
			t.Errorf("with %q between the names, found %v", separator, got)
		}
	}
	wantAll(t, f.search("select:"+strings.Join(names, ",")), names...)
	wantAll(t, f.search("get_me and a way to track a parcel"), "mcp__github__get_me", "track_parcel")
}

func TestAQueryLoadsOnlyWhatFits(t *testing.T) {
	f := keywordsOnly(t)
	if got := f.search("compose a sonnet about volcanoes"); len(got) > 0 {
		t.Errorf("a search for something absent found %v", got)
	}
	if got := f.search("track a parcel"); len(got) == 0 || len(got) > 3 || got[0] != "track_parcel" {
		t.Errorf("a clear search found %v", got)
	}
}
