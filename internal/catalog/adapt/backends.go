package adapt

import (
	"slices"
	"strings"

	"toolsift/internal/model"
)

// Backend is a kind of server, with the changes that it is known to need. What
// else it needs is learnt from its refusals.
type Backend struct {
	Name string
	// Hosts are the domains that only this backend serves.
	Hosts []string
	// Changes are made from the first request on.
	Changes Changes
	// Only some of its versions or routes need the Reported changes, or limit a
	// description to MaxDescription characters. Those wait for a refusal.
	Reported       Changes
	MaxDescription int
}

const grammar = Malformed | GrammarPatterns | LargeBounds

// Backends lists who needs which changes. llama.cpp and Ollama lose parts of a schema without an error.
var Backends = []Backend{
	{Name: "OpenAI", Hosts: []string{"api.openai.com"}, Changes: NameCharacters | ArrayItems, Reported: NameLength | RootUnion | ExoticPatterns},
	{Name: "Azure", Reported: NameCharacters | NameLength | ArrayItems | RootUnion | ExoticPatterns, MaxDescription: 1024},
	{Name: "Anthropic", Hosts: []string{"api.anthropic.com"}, Changes: NameCharacters | Keys | RootUnion, Reported: Malformed},
	{Name: "Gemini", Hosts: []string{"generativelanguage.googleapis.com"}, Changes: NameStart, Reported: NameLength | Choices},
	{Name: "Bedrock", Reported: NameCharacters | NameLength | EmptyDescription},
	{Name: "xAI", Hosts: []string{"api.x.ai"}, Changes: UntypedRootUnion},
	{Name: "Moonshot", Reported: Typed},
	{Name: "DeepSeek", Hosts: []string{"api.deepseek.com"}, Changes: NameCharacters, Reported: RootObject},
	{Name: "Mistral", Reported: Malformed | ExtraFields},
	{Name: model.LlamaCpp, Changes: grammar | Flat},
	{Name: model.Ollama, Changes: References | Choices | RootUnion | Flat},
	{Name: model.LMStudio, Changes: grammar | Flat, Reported: RootObject},
}

// Recognise returns the backend that has a name, or else the one at a host. It is zero if there is none.
func Recognise(name, host string) Backend {
	for _, b := range Backends {
		if b.Name == name || name == "" && slices.ContainsFunc(b.Hosts, func(domain string) bool { return within(host, domain) }) {
			return b
		}
	}
	return Backend{}
}

func within(host, domain string) bool {
	sub, ok := strings.CutSuffix(strings.ToLower(host), domain)
	return ok && (sub == "" || strings.HasSuffix(sub, "."))
}
