package routing

// Tool is one routable tool, in no particular wire format.
type Tool struct {
	Name        string
	Namespace   string
	Description string
	Schema      string // This is the JSON Schema of the parameters. It may be empty or malformed.
	Size        int    // The definition adds this many bytes to a request.
	Hints       Hints
}

// Hints is what the operator has said about a tool. The zero value says nothing.
type Hints struct {
	Summary    string
	Tags       Tags
	Route      string // A route is dotted, as in "communication.email".
	Family     string // Of the tools that share a family, only the best is picked.
	Version    string
	Keywords   []string
	UseWhen    []string
	Avoid      []Avoid
	Parameters string // This is prose on what the parameters mean.
	Examples   []string
	Requires   []string // The tools of these names are picked along with this one.
}

// Tags classify a tool. A dimension that is left empty is inferred.
type Tags struct {
	Domain     []string
	Capability []string
	Input      []string
	Risk       []string
}

// Avoid describes requests that a tool seems to fit and does not.
type Avoid struct {
	When    string
	Instead string // This names the tool that fits them, if there is one.
}

// Workflow is a task that takes several tools. When it matches, all are picked.
type Workflow struct {
	Name  string
	Hints Hints
	Steps []string // These are the names of its tools, in order.
}
