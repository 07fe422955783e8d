package prerequisite

import (
	"slices"
	"strings"

	"toolsift/routing/internal/passage"
	"toolsift/routing/terms"
)

// These limits bound what is kept of one tool.
const (
	maxInputs     = 12
	maxInputWords = 10 // A parameter's description says what it is within its first words.
	maxMentions   = 24
)

// These lists hold the conventions by which programmers name tools and parameters.
var (
	lookupVerbs  = wordSet("get find search list lookup look resolve retrieve fetch query")
	prepositions = wordSet("by from for based of on in to with using via")
	fillers      = wordSet("all up detail details info information data available current my")
	identifiers  = wordSet("id ids uid uuid guid identifier code codes zipcode postcode symbol symbols ticker slug sha arn")
	credentials  = wordSet("token authenticated authentication logged")
	loginVerbs   = wordSet("login signin authenticate")
	ordering     = wordSet("first before after from obtain obtained returned retrieved require requires")
	coordinates  = wordSet("lat latitude coordinate coordinates")
)

// These subjects are yielded by a kind of tool, whatever the rest of its name.
var (
	session  = terms.Exact("a session")
	position = terms.Exact("a position")
)

func wordSet(list string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(list) {
		set[word] = true
	}
	return set
}

// Signature is what one tool takes and yields, as far as its definition shows.
type Signature struct {
	name     terms.Term
	subject  terms.Term   // This is what the tool yields, or 0.
	output   []terms.Term // These are all the words for it, as in "nearest airport".
	inputs   []input
	mentions []terms.Term // These may be the names of other tools.
}

// input is a value that a user is unlikely to know, so that a model must look it up.
type input struct {
	label    string
	terms    []terms.Term
	required bool
}

// Read returns the signature of a tool. It keeps no reference to its arguments.
func Read(name string, description string, parameters []passage.Passage) Signature {
	s := Signature{name: nameTerm(name)}
	s.readMentions(description)
	if slices.ContainsFunc(lowerWords(description), func(word string) bool { return credentials[word] }) {
		s.inputs = append(s.inputs, input{"login", []terms.Term{session}, false})
	}
	for _, p := range parameters {
		s.readMentions(p.Text)
		if p.Parameter != "" && len(s.inputs) < maxInputs {
			s.readInput(p)
		}
	}
	s.readOutput(lowerWords(name[strings.LastIndex(name, "__")+1:]))
	return s
}

func (s *Signature) readInput(p passage.Passage) {
	name, text := lowerWords(p.Parameter), lowerWords(terms.Head(p.Text, 16*maxInputWords))
	words := slices.Concat(name, text[:min(len(text), maxInputWords)])
	has := func(words []string, set map[string]bool) bool {
		return slices.ContainsFunc(words, func(word string) bool { return set[word] })
	}
	in := input{label: strings.Clone(terms.Head(p.Parameter, 64)), required: p.Required && !p.Nested}
	switch {
	case has(name, credentials) && in.required:
		in.terms = []terms.Term{session}
	case has(name, coordinates):
		in.terms = []terms.Term{position}
	case has(name, identifiers) && len(name) > 1:
		in.terms = terms.Of(strings.Join(name, " "))
	case has(words, identifiers):
		in.terms = terms.Of(strings.Join(words, " "))
	default:
		return
	}
	s.inputs = append(s.inputs, in)
}

// readOutput finds the object of a name such as "get_zipcode_by_city" or "projects_list".
func (s *Signature) readOutput(name []string) {
	if len(name) == 0 {
		return
	}
	if end := slices.IndexFunc(name[1:], func(word string) bool { return prepositions[word] }); end >= 0 {
		name = name[:1+end]
	}
	verb := slices.IndexFunc(name, func(word string) bool { return lookupVerbs[word] })
	switch {
	case verb < 0 && slices.ContainsFunc(name, func(word string) bool { return loginVerbs[word] }):
		s.subject, s.output = session, []terms.Term{session}
		s.inputs = slices.DeleteFunc(s.inputs, func(in input) bool { return slices.Contains(in.terms, session) })
	case slices.Contains(name, "geocode"):
		s.subject, s.output = position, []terms.Term{position}
	case verb == len(name)-1:
		s.readObject(name[:verb])
	case verb >= 0:
		s.readObject(name[verb+1:])
	}

	// A tool that must be given a thing, as "get_order" must, is no way to find it.
	if slices.ContainsFunc(s.inputs, func(in input) bool { return in.required && slices.Contains(in.terms, s.subject) }) {
		s.subject, s.output = 0, nil
	}
}

func (s *Signature) readObject(words []string) {
	words = slices.DeleteFunc(words, func(word string) bool { return fillers[word] })
	s.output = terms.Of(strings.Join(words, " "))
	nouns := slices.DeleteFunc(words, func(word string) bool { return word == "id" || word == "ids" || word == "code" })
	if list := terms.Of(strings.Join(nouns, " ")); len(list) > 0 {
		s.subject = list[len(list)-1]
	}
}

// readMentions notes the names in sentences that can say that another tool must run first.
func (s *Signature) readMentions(text string) {
	for _, sentence := range terms.Sentences(text) {
		names := terms.Identifiers(sentence)
		if len(names) == 0 || !slices.ContainsFunc(lowerWords(sentence), func(word string) bool { return ordering[word] }) {
			continue
		}
		for _, name := range names[:min(len(names), maxMentions-len(s.mentions))] {
			s.mentions = append(s.mentions, nameTerm(name))
		}
	}
}

// nameTerm leaves out the server, which a description does not know.
func nameTerm(name string) terms.Term {
	if i := strings.LastIndex(name, "__"); i >= 0 {
		name = name[i+len("__"):]
	}
	return terms.Exact(name)
}

func lowerWords(text string) []string {
	words := terms.Words(text)
	for i, word := range words {
		words[i] = strings.ToLower(word)
	}
	return words
}

// Bytes estimates the memory that s holds.
func (s *Signature) Bytes() int { return 100*len(s.inputs) + 4*(len(s.output)+len(s.mentions)) }
