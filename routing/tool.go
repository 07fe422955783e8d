package routing

// Tool is one routable tool, in no particular wire format.
type Tool struct {
	Name        string
	Namespace   string
	Description string
	Schema      string // JSON Schema of the parameters; may be empty or malformed
	Size        int    // bytes that its definition adds to a request
	Hints       Hints
}

// Hints is what the operator has said about a tool. The zero value says nothing.
type Hints struct {
	Summary    string
	Tags       Tags
	Route      string // dotted, such as "communication.email"
	Family     string // of the tools that share one, only the best is picked
	Version    string
	Keywords   []string
	UseWhen    []string
	Avoid      []Avoid
	Parameters string // prose on what the parameters mean
	Examples   []string
	Requires   []string // names of the tools that are picked along with this one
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
	Instead string // name of the tool that fits them, if any
}

// Workflow is a task that takes several tools. When it matches, all are picked.
type Workflow struct {
	Name  string
	Hints Hints
	Steps []string // tool names, in order
}
