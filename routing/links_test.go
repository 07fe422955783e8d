package routing_test

import (
	"slices"
	"strings"
	"testing"

	"toolsift/routing"
)

func taking(name, description, parameter, about string) routing.Tool {
	t := tool(name, description, routing.Hints{})
	t.Schema = `{"properties":{"` + parameter + `":{"description":"` + about + `"}},"required":["` + parameter + `"]}`
	return t
}

func (f fixture) reason(name string, conversation ...routing.Message) string {
	return f.Explain(f.t.Context(), conversation).Verdict(f.position(name)).Reason
}

func TestAToolComesWithItsPrerequisite(t *testing.T) {
	for _, c := range []struct {
		needs, yields routing.Tool
		reason        string
	}{
		{
			taking("measure_mileage", "Measures a mileage.", "from", "The zipcode of the start"),
			taking("get_zipcode_by_town", "", "town", ""), "yields the from for measure_mileage",
		},
		{
			taking("fleet__measure_mileage", "Measures a mileage.", "vehicleId", ""),
			tool("fleet__vehicles_list", "", routing.Hints{}), "yields the vehicleId for fleet__measure_mileage",
		},
		{
			taking("fleet__measure_mileage", "Measures a mileage.", "access_token", ""),
			taking("fleet__login", "", "password", ""), "yields the access_token for fleet__measure_mileage",
		},
		{
			tool("measure_mileage", "Measures a mileage. Call `prime` first.", routing.Hints{}),
			tool("prime", "", routing.Hints{}), "the description of measure_mileage asks for it first",
		},
	} {
		// The crowd would take every place that is left.
		f := newFixture(t, routing.Options{TopK: 2}, office(append(crowd(30, 400), c.needs, c.yields)...))
		request := user("measure the mileage for my sales report")
		if got := f.picked(request); !slices.Equal(got, []string{c.needs.Name, c.yields.Name}) {
			t.Errorf("picked %v, want %s with it", got, c.yields.Name)
		}
		if got := f.reason(c.yields.Name, request); got != c.reason {
			t.Errorf("%s is explained by %q, want %q", c.yields.Name, got, c.reason)
		}
	}
}

func TestAToolThatCannotYieldTheIDIsNoPrerequisite(t *testing.T) {
	f := keywordsOnly(t, taking("fleet__measure_mileage", "", "vehicle_id", ""),
		taking("fleet__get_vehicle", "", "vehicle_id", ""), tool("rental__list_vehicles", "", routing.Hints{}))
	for _, name := range []string{"fleet__get_vehicle", "rental__list_vehicles"} {
		if got := f.reason(name, user("measure the mileage")); strings.Contains(got, "yields") {
			t.Errorf("%s %s", name, got)
		}
	}
}

func TestACallBringsTheToolsThatTakeItsResult(t *testing.T) {
	f := keywordsOnly(t, taking("find_patient_id", "", "surname", ""), taking("allergies", "", "patient_id", ""))
	if got := f.reason("allergies", user("I am Ann Lee"), f.call("find_patient_id"), result("7")); got != "takes what find_patient_id yielded" {
		t.Errorf("the reason is %q", got)
	}
}

func TestAResultBringsInWhatItAsksFor(t *testing.T) {
	f := newFixture(t, routing.Options{TopK: 1}, office(tool("pressBrakePedal", "", routing.Hints{}), tool("mcp__car__unlock_all", "", routing.Hints{})))
	for text, want := range map[string][]string{
		`{"error":"The brake pedal needs to be pressed."}`:       {"pressBrakePedal"},
		"Queued. Poll `track_parcel` for the status.":            {"track_parcel"},
		"Locked, see unlock_all.":                                {"mcp__car__unlock_all"},
		"Booked. The driver pressed the brake pedal.":            nil,
		`{"error":null,"log":"pressed the brake pedal"}`:         nil,
		"run_sql, play_song, read_file, delete_file, send_email": nil,
	} {
		r := f.rank(user("order a taxi"), f.call("order_taxi"), result(text))
		firm := slices.DeleteFunc(f.names(r.Picked[:r.Confident]), func(name string) bool { return name == "order_taxi" })
		if !slices.Equal(firm, want) {
			t.Errorf("%s: %v must be sent, want %v", text, firm, want)
		}
	}
}

func TestAReplyThatLacksATool(t *testing.T) {
	f := keywordsOnly(t)
	for text, want := range map[string][]string{
		"Sorry. The `order_taxi` tool isn't available here.":    {"order_taxi"},
		"I don’t have access to track_parcel.":                  {"track_parcel"},
		"Your function does not find it, as it resizes images.": nil,
		"抱歉，order_taxi工具不可用。":                                   {"order_taxi"},
		"I could use order_taxi for that. Shall I?":             nil,
		"No taxi is available to order tonight.":                nil,
		"That tool is not available.":                           nil,
	} {
		if got := f.names(f.Lacked(text)); !slices.Equal(got, want) {
			t.Errorf("%s: lacks %v, want %v", text, got, want)
		}
	}
}

func TestAFileNameImpliesAFile(t *testing.T) {
	keywordsOnly(t).wantFirst("delete_file", user("delete notes/todo.md."))
	wantAll(t, keywordsOnly(t).picked(user("notes/todo.md")), "read_file")
}

func TestTheFoldersOfAFileAskForNoTool(t *testing.T) {
	keywordsOnly(t).wantFirst("delete_file", user("delete ~/weather/forecast/city/old.txt"))
}
