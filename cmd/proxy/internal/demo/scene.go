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

const searchTool = "find_tools"

// next returns the model's call, given the tools that it has and the rounds before.
func (s scene) next(tools []string, before []round) call {
	if !slices.Contains(tools, s.tool) {
		return call{searchTool, `{"query":"` + s.search + `"}`}
	}
	attempt := 0
	for _, r := range before {
		if r.call.Name == s.tool {
			attempt++
		}
	}
	return call{s.tool, s.attempts[min(attempt, len(s.attempts)-1)]}
}
