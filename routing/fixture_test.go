package routing_test

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"toolsift/routing"
)

// office returns a small catalog of unrelated tools, followed by extra.
func office(extra ...routing.Tool) []routing.Tool {
	var tools []routing.Tool
	for line := range strings.Lines(`get_weather: Get the weather forecast for a city.
send_email: Send an email to a recipient.
create_event: Put an event in the calendar.
search_flights: Search for flights between two airports.
cancel_booking: Cancel a flight booking.
convert_currency: Convert an amount between currencies.
get_stock_quote: Get the latest quote of a stock.
read_file: Read a file from disk.
delete_file: Delete a file from disk.
translate_text: Translate text into another language.
play_song: Play a song on the speakers.
find_recipe: Find a recipe by its ingredients.
track_parcel: Track a parcel by its shipment number.
set_thermostat: Set the heating of a room.
resize_image: Resize an image to a width and height.
run_sql: Run a statement on the warehouse.
restart_server: Restart a virtual machine.
count_words: Count the words of an essay.
order_taxi: Order a taxi to a pickup point.
water_plants: Turn on the garden sprinklers.`) {
		name, description, _ := strings.Cut(strings.TrimSpace(line), ": ")
		tools = append(tools, tool(name, description, routing.Hints{}))
	}
	return append(tools, extra...)
}

func tool(name, description string, hints routing.Hints) routing.Tool {
	return routing.Tool{Name: name, Description: description, Size: 400, Hints: hints}
}

// fixture is a catalog that speaks in names.
type fixture struct {
	*routing.Catalog
	t      testing.TB
	router *routing.Router
	tools  []routing.Tool
}

// complete fills in the limits that a test leaves out.
func complete(options routing.Options) routing.Options {
	options.TokenBudget = cmp.Or(options.TokenBudget, 6000)
	options.Patience = cmp.Or(options.Patience, 2*time.Second)
	options.CacheBytes = cmp.Or(options.CacheBytes, 32<<20)
	return options
}

func newFixture(t testing.TB, options routing.Options, tools []routing.Tool, workflows ...routing.Workflow) fixture {
	router := routing.NewRouter(complete(options))
	t.Cleanup(router.Close)
	f := fixture{router.Catalog(tools, workflows), t, router, tools}
	router.Wait(t.Context())
	return f
}

func keywordsOnly(t testing.TB, extra ...routing.Tool) fixture {
	return newFixture(t, routing.Options{}, office(extra...))
}

func with(embedder routing.Embedder) routing.Options {
	return complete(routing.Options{Open: func(context.Context) (routing.Embedder, error) { return embedder, nil }})
}

func (f fixture) names(positions []int) []string {
	var names []string
	for _, i := range positions {
		names = append(names, f.tools[i].Name)
	}
	return names
}

func (f fixture) position(name string) int {
	return slices.IndexFunc(f.tools, func(t routing.Tool) bool { return t.Name == name })
}

func (f fixture) rank(conversation ...routing.Message) routing.Ranking {
	return f.Rank(f.t.Context(), conversation)
}

func (f fixture) picked(conversation ...routing.Message) []string {
	return f.names(f.rank(conversation...).Picked)
}

func (f fixture) search(query string, names ...string) []string {
	found, _ := f.Search(f.t.Context(), query, names)
	return f.names(found)
}

func (f fixture) wantFirst(want string, conversation ...routing.Message) {
	f.t.Helper()
	if got := f.picked(conversation...); len(got) == 0 || got[0] != want {
		f.t.Errorf("%v: picked %v, want %s first", conversation, got, want)
	}
}

func (f fixture) call(name string) routing.Message {
	return routing.Message{Role: routing.Assistant, Calls: []int{f.position(name)}}
}

func system(text string) routing.Message { return routing.Message{Role: routing.System, Text: text} }
func user(text string) routing.Message   { return routing.Message{Role: routing.User, Text: text} }
func reply(text string) routing.Message  { return routing.Message{Role: routing.Assistant, Text: text} }
func result(text string) routing.Message { return routing.Message{Role: routing.Result, Text: text} }

func wantAll(t testing.TB, got []string, want ...string) {
	t.Helper()
	for _, name := range want {
		if !slices.Contains(got, name) {
			t.Errorf("got %v, want %s among them", got, name)
		}
	}
}

func wantNone(t testing.TB, got []string, unwanted ...string) {
	t.Helper()
	for _, name := range unwanted {
		if slices.Contains(got, name) {
			t.Errorf("got %v, want no %s", got, name)
		}
	}
}
