package routing

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"toolsift/routing/terms"
)

// A general tool leaves its subject to its arguments: it writes any file, fetches
// any page, or deletes any resource. Tasks need such tools without naming them,
// and their descriptions share no words with a task. They are known by what they
// take and by what they do.

// reach is a set of the ways in which a tool gets at any subject.
type reach uint8

const (
	byPath reach = 1 << iota
	byAddress
	byProgram
	byQuery
	byKind    // The caller says what kind of thing is meant.
	byListing // The tool lists what exists, and needs to be told at most where.
)

// openParameters gives the reach for the last word of a parameter's name.
var openParameters = func() map[terms.Term]reach {
	byTerm := map[terms.Term]reach{}
	for kind, words := range map[reach]string{
		byPath:    "path file filename filepath directory dir folder",
		byAddress: "url uri link",
		byProgram: "command cmd script code sql statement",
		byQuery:   "query keyword",
		byKind:    "kind resource entity manifest table collection service endpoint object",
	} {
		for _, term := range terms.Of(words) {
			byTerm[term] = kind
		}
	}
	return byTerm
}()

// maxGeneralParameters is how many parameters a general tool may require. One
// that needs more is tied to some product's own notions.
const maxGeneralParameters = 3

// reachOf reads a tool's reach from its name and from the free arguments that its schema requires.
func reachOf(name, schema string) reach {
	root := gjson.Parse(schema)
	required := root.Get("required").Array()
	if len(required) > maxGeneralParameters {
		return 0
	}
	var open reach
	if len(required) <= 1 && slices.ContainsFunc(terms.Words(name), func(word string) bool { return strings.EqualFold(word, "list") }) {
		open = byListing
	}
	for name, property := range root.Get("properties").ForEach {
		isRequired := len(required) == 0 || slices.ContainsFunc(required, func(r gjson.Result) bool { return r.Str == name.Str })
		if !isRequired || property.Get("enum").Exists() {
			continue
		}
		// "table_name" and "resource_type" say which table or resource.
		words := terms.Words(name.Str)
		if n := len(words); n > 1 && slices.Contains([]string{"name", "type", "id"}, strings.ToLower(words[n-1])) {
			words = words[:n-1]
		}
		if list := terms.Of(strings.Join(words, " ")); len(list) > 0 {
			open |= openParameters[list[len(list)-1]]
		}
	}
	return open
}

// chores are the pieces of work that tasks of any subject come to need. A tool
// for one has its reach, and speaks of one of its objects.
var chores = []struct {
	text    string
	reach   reach
	objects string
}{
	{"Read the contents of a file", byPath, "file"},
	{"Write content to a file", byPath, "file"},
	{"Edit a text file", byPath, "file"},
	{"List the files in a directory", byPath, "directory folder"},
	{"Create a directory", byPath, "directory folder"},
	{"Run a shell command in a terminal", byProgram, "shell terminal bash"},
	{"Execute a SQL query on the database", byProgram | byQuery, "sql database"},
	{"Fetch a URL from the internet", byAddress, "url web website"},
	{"Navigate the browser to a URL", byAddress, "browser navigate"},
	{"Search the web", byQuery, "web internet"},
	{"Search an encyclopedia for articles", byQuery, "encyclopedia wikipedia"},
	{"Get a resource of any kind", byKind, anyThing},
	{"Get the current state of an entity", byKind, anyThing},
	{"List resources of any kind", byKind, anyThing},
	{"Create or update a resource of any kind", byKind, anyThing},
	{"Delete a resource of any kind", byKind, anyThing},
}

const anyThing = "resource entity object record"

func choreTexts() []string {
	texts := make([]string, len(chores))
	for i, chore := range chores {
		texts[i] = chore.text
	}
	return texts
}

// General returns the tools that a task of any subject may need, the best for
// each chore first. A strict cascade has none.
func (c *Catalog) General() []int {
	if c.router.options.Cascade != nil {
		return nil
	}
	if s := c.usableSpace(); s != nil {
		return s.general()
	}
	return c.generalByKeywords()
}

// findGeneral finds for each chore the few tools that fit it best. s may be nil.
func (c *index) findGeneral(s *space) []int {
	var byPlace [toolsPerChore][]int
	for i, chore := range chores {
		var cosines []float32
		if s != nil {
			cosines = s.cosines(c.router.model.chores[i])
		}
		fits, objects := c.keywordScores(chore.text)[:len(c.sizes)], terms.Of(chore.objects)
		for tool, e := range c.tools() {
			similarity := choreSimilarity
			if cosines != nil {
				similarity = cosines[tool]
			}
			fits[tool] = similarity + keywordFit*fits[tool]
			if e.reach&chore.reach == 0 || e.keywords.CountIn(nameField, objects)+e.keywords.CountIn(descriptionField, objects) == 0 {
				fits[tool] = 0
			}
		}
		hits := best(fits, toolsPerChore)
		for place, hit := range hits {
			if hit.value() >= max(choreFit, rivalShare*hits[0].value()) {
				byPlace[place] = append(byPlace[place], hit.position())
			}
		}
	}
	return appendNew(nil, slices.Concat(byPlace[:]...)...)
}

// Product identifies a server, or other tools that are known to belong together. It is empty for any other tool.
type Product string

// Product returns what a tool is part of.
func (c *Catalog) Product(tool int) Product { return Product(c.product(tool)) }

// GeneralIn returns the tools that any task with a product may need. There are
// none if so many qualify that this says nothing of any one.
func (c *Catalog) GeneralIn(product Product) []int {
	if tools := c.generalIn[string(product)]; len(tools) <= maxGeneralInProduct {
		return tools
	}
	return nil
}

// findGeneralInProducts notes the tools of each product, and those that reach all
// of it: by a query, a program or a kind, or by listing what exists.
func (c *index) findGeneralInProducts() {
	c.toolsOf, c.generalIn = map[string][]int{}, map[string][]int{}
	for tool, e := range c.tools() {
		product := c.product(tool)
		c.toolsOf[product] = append(c.toolsOf[product], tool)
		if product != "" && e.reach&(byProgram|byQuery|byKind|byListing) != 0 {
			c.generalIn[product] = append(c.generalIn[product], tool)
		}
	}
}

// addFallbacks raises some general tools of the likeliest tool's product. They
// serve the requests that none of its special tools does.
func (d *decision) addFallbacks() {
	c := d.catalog
	for _, leader := range best(d.likelihood[:len(d.called)], 1) {
		product := c.product(leader.position())
		general := slices.Clone(c.generalIn[product])
		if len(general) == 0 {
			return
		}
		var total float32
		for _, tool := range c.toolsOf[product] {
			total += d.likelihood[tool]
		}
		slices.SortStableFunc(general, func(a, b int) int { return cmp.Compare(d.likelihood[b], d.likelihood[a]) })
		for _, tool := range general[:min(len(general), maxFallbacks)] {
			d.raise(tool, fallbackWeight*total, cause{kind: fallsBack, tool: leader.position()})
		}
	}
}
