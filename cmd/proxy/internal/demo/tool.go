package demo

import "maps"

// tool is a function tool as Chat Completions declares one.
type tool struct {
	Type     string `json:"type"`
	Function struct {
		Name        string `json:"name"`
		Description string `json:"description"`
		Parameters  schema `json:"parameters"`
	} `json:"function"`
}

// schema is the part of JSON Schema that the catalog uses.
type schema struct {
	Type        string            `json:"type"`
	Description string            `json:"description,omitempty"`
	Enum        []string          `json:"enum,omitempty"`
	Items       *schema           `json:"items,omitempty"`
	Properties  map[string]schema `json:"properties,omitempty"`
	Required    []string          `json:"required,omitempty"`
}

type parameter struct {
	name   string
	schema schema
}

// define returns a tool with its required parameters.
func define(name, description string, required ...parameter) tool {
	t := tool{Type: "function"}
	t.Function.Name, t.Function.Description, t.Function.Parameters.Type = name, description, "object"
	for _, p := range required {
		t.Function.Parameters.Required = append(t.Function.Parameters.Required, p.name)
	}
	return t.with(required...)
}

// with returns t with more parameters, which are optional.
func (t tool) with(parameters ...parameter) tool {
	properties := map[string]schema{}
	maps.Copy(properties, t.Function.Parameters.Properties)
	for _, p := range parameters {
		properties[p.name] = p.schema
	}
	t.Function.Parameters.Properties = properties
	return t
}

func text(name, description string) parameter {
	return parameter{name, schema{Type: "string", Description: description}}
}

func integer(name, description string) parameter {
	return parameter{name, schema{Type: "integer", Description: description}}
}

func flag(name, description string) parameter {
	return parameter{name, schema{Type: "boolean", Description: description}}
}

func list(name, description string) parameter {
	return parameter{name, schema{Type: "array", Description: description, Items: &schema{Type: "string"}}}
}

func choice(name string, values ...string) parameter {
	return parameter{name, schema{Type: "string", Enum: values}}
}
