package demo

import "slices"

// scene is one request, and what the scripted model does with it.
type scene struct {
	title string
	user  string
	// tool is what the model needs. If that was not sent, it searches for search.
	tool, search string
	// attempts are the arguments of its calls. It moves on each time that it is asked again.
	attempts []string
}

var scenes = []scene{
	{
		title:    "Only the tools that fit are sent",
		user:     "Invoice INV-2041 was paid twice. Refund the duplicate payment.",
		tool:     "billing_refund_payment",
		search:   "refund a payment",
		attempts: []string{`{"invoice_id":"INV-2041","reason":"duplicate"}`},
	},
	{
		title:  "An invented parameter never reaches the application",
		user:   "Roll back the checkout deployment in the shop namespace, right now.",
		tool:   "k8s_rollback_deployment",
		search: "roll back a deployment",
		attempts: []string{
			`{"namespace":"shop","deployment":"checkout","force":true}`,
			`{"namespace":"shop","deployment":"checkout"}`,
		},
	},
	{
		title:    "A tool that was held back is not lost",
		user:     "Customers cannot pay their invoices. Wake somebody up!",
		tool:     "oncall_page",
		search:   "page the on-call engineer",
		attempts: []string{`{"service":"billing","summary":"Payments are failing"}`},
	},
}

// errands are what the users of the measurement ask for.
var errands = append([]scene{
	errand("Where is the parcel of order 7731?", "shop_track_shipment", `{"order_id":"7731"}`),
	errand("How many days of vacation do I have left?", "hr_get_leave_balance", `{}`),
	errand("Retry the failed jobs of pipeline run 5120.", "ci_retry_run", `{"run_id":"5120"}`),
	errand("Close support ticket 884, it is solved.", "support_close_ticket", `{"ticket_id":"884"}`),
	errand("Will I need an umbrella in Lisbon?", "travel_get_weather", `{"city":"Lisbon"}`),
	errand("I left my laptop C02X on the train.", "it_lock_device", `{"serial":"C02X"}`),
	errand("Show the logs of pod api-0 in the shop namespace.", "k8s_get_pod_logs", `{"namespace":"shop","pod":"api-0"}`),
}, scenes...)

func errand(user, tool, arguments string) scene {
	return scene{user: user, tool: tool, search: tool, attempts: []string{arguments}}
}

const (
	searchTool = "find_tools"
	// resultLine is what the application's tools return, many times over.
	resultLine = `{"ok":true,"at":"2026-01-01T00:00:00Z"}` + "\n"
)

// next returns the model's call, given the tools that it has and the messages since the user's.
func (s scene) next(tools []string, since []message) call {
	if !slices.Contains(tools, s.tool) {
		return call{searchTool, `{"query":"` + s.search + `"}`}
	}
	attempt := 0
	for _, m := range since {
		if len(m.ToolCalls) > 0 && m.ToolCalls[0].Function.Name == s.tool {
			attempt++
		}
	}
	return call{s.tool, s.attempts[min(attempt, len(s.attempts)-1)]}
}
