package routing_test

import (
	"fmt"
	"strings"
	"testing"

	"toolsift/routing"
)

func TestSharedTextDoesNotDrownATool(t *testing.T) {
	const block = `{"description":"Where to read it: a page, a database, a comment, a block or a user",` +
		`"properties":{"page_id":{"description":"The page to read"},"comment":{"description":"A comment of a user on a page"}}}`
	for name, shape := range map[string]routing.Tool{
		"unused definitions": {Schema: `{"$defs":{"parent":` + block + `},"properties":{}}`},
		"used definitions":   {Schema: `{"$defs":{"parent":` + block + `},"properties":{"parent":{"$ref":"#/$defs/parent"}}}`},
		"a parameter":        {Schema: `{"properties":{"parent":` + block + `}}`},
	} {
		t.Run(name, func(t *testing.T) {
			var tools []routing.Tool
			for i := range 23 {
				tools = append(tools, routing.Tool{Name: fmt.Sprint("operation", i), Schema: shape.Schema})
			}
			tools = append(tools, routing.Tool{Name: "retrieve_page", Schema: shape.Schema})
			f := newFixture(t, routing.Options{}, tools)
			if r := f.rank(user("Read me the onboarding page.")); r.Evidence != routing.Clear || r.Picked[0] != 23 {
				t.Errorf("%v evidence for %v", r.Evidence, f.names(r.Picked))
			}
		})
	}
}

func TestASharedPreambleLeavesRoomInTheVector(t *testing.T) {
	preamble := strings.Repeat("This tool is part of the Acme suite for offices. ", 30)
	tools := office()
	for i := range tools {
		tools[i].Name = fmt.Sprint("tool", i)
		tools[i].Description = preamble + tools[i].Description
	}
	newFixture(t, with(&concepts{}), tools).wantFirst("tool0", user("umbrella?"))
}
