package demo

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"toolsift/internal/model/money"
)

// style is an ANSI graphic rendition.
type style string

const (
	plain style = ""
	bold  style = "1"
	faint style = "2"
	green style = "32"
	amber style = "33"
)

// pricedModel is the model whose price turns the demo's saving into money.
const pricedModel = "claude-sonnet-5-5"

// lineWidth is what a line has for its text, after the speaker.
const lineWidth = 84

type narrator struct {
	strings.Builder
	colour bool
}

func narrate(takes []take, colour bool) string {
	n := &narrator{colour: colour}
	n.say(plain, fmt.Sprintf("An application declares %d tools in every request, and calls its LLM through toolsift.", takes[0].declared))
	n.say(faint, "The proxy is real. The upstream is a local script, not a model, and its tokens are bytes / 4.")
	n.say(faint, "Nothing is downloaded: tools are ranked by keywords alone, where `serve` adds embeddings.")
	var with, without int
	for i, t := range takes {
		n.say(plain, "")
		n.say(bold, fmt.Sprintf("%d. %s", i+1, t.title))
		n.tell(t)
		with, without = with+t.billed(), without+t.tokens
	}
	n.say(plain, "")
	n.say(bold, "In all: "+compare(with, without)+", hidden rounds included.")
	price, _ := money.Listed(pricedModel)
	saved := 1000 * float64(without-with) / float64(len(takes)) * price.Input / 1e6
	n.say(bold, fmt.Sprintf("On %s with no prompt cache, 1,000 such requests cost %s less.",
		pricedModel, money.Format(saved, money.Dollars)))
	n.say(plain, "Next: `toolsift demo --measure` measures the saving against a control group, and")
	n.say(plain, "`toolsift run --upstream openai --mode shadow -- YOUR COMMAND` says what you would save.")
	return n.String()
}

func (n *narrator) tell(t take) {
	n.line("user", plain, t.user)
	var had []string
	for i, r := range t.rounds {
		added := slices.DeleteFunc(slices.Clone(r.tools), func(name string) bool { return name == searchTool || slices.Contains(had, name) })
		had = r.tools
		slices.SortStableFunc(added, func(a, b string) int { return t.bearing(b) - t.bearing(a) })
		switch {
		case i == 0:
			n.tools(fmt.Sprintf("sends %d of %d tools:", len(added), t.declared), added)
		case t.rounds[i-1].call.Name == searchTool:
			n.tools(fmt.Sprintf("answers the search itself, and adds %d:", len(added)), added)
		default:
			n.line("toolsift", plain, "holds the call back, and tells the model:")
			n.excerpt("", faint, r.told)
		}
		look := plain
		if r.call != t.delivered {
			look = amber
		}
		n.line("model", look, r.call.Name+" "+r.call.Arguments)
	}
	n.line("app gets", green, t.delivered.Name+" "+t.delivered.Arguments)
	n.line("cost", faint, compare(t.billed(), t.tokens))
}

// bearing counts the words of a tool's name that the user's message or the delivered
// call has. A list is cut to two lines, so the tools that bear most on the scene lead it.
func (t take) bearing(tool string) (words int) {
	said := strings.ToLower(t.user + " " + t.delivered.Name)
	for word := range strings.SplitSeq(tool, "_") {
		if strings.Contains(said, word) {
			words++
		}
	}
	return words
}

// billed returns the input tokens of all rounds.
func (t take) billed() (sum int) {
	for _, r := range t.rounds {
		sum += r.tokens
	}
	return sum
}

func compare(with, without int) string {
	return fmt.Sprintf("%s input tokens instead of %s (%+.0f%%)",
		humanize.Comma(int64(with)), humanize.Comma(int64(without)), 100*float64(with-without)/float64(without))
}

// tools says what toolsift did, and to which tools.
func (n *narrator) tools(deed string, names []string) {
	n.excerpt("toolsift", plain, deed+" "+strings.Join(names, ", "))
}

// excerpt shows as much of a text as fits in two lines.
func (n *narrator) excerpt(speaker string, s style, text string) {
	const ellipsis = " ..."
	first, rest := cut(strings.Join(strings.Fields(text), " "), lineWidth)
	n.line(speaker, s, first)
	if len(rest) > lineWidth {
		rest, _ = cut(rest, lineWidth-len(ellipsis))
		rest += ellipsis
	}
	if rest != "" {
		n.line("", s, rest)
	}
}

// cut splits text at the last space that leaves at most width bytes before it.
func cut(text string, width int) (head, rest string) {
	if len(text) <= width {
		return text, ""
	}
	if space := strings.LastIndexByte(text[:width+1], ' '); space >= 0 {
		return text[:space], text[space+1:]
	}
	return text[:width], text[width:]
}

func (n *narrator) line(speaker string, s style, words string) {
	fmt.Fprintf(n, "   %s  ", n.paint(faint, fmt.Sprintf("%-8s", speaker)))
	n.say(s, words)
}

func (n *narrator) say(s style, words string) { fmt.Fprintln(n, n.paint(s, words)) }

func (n *narrator) paint(s style, words string) string {
	if !n.colour || s == plain {
		return words
	}
	return "\x1b[" + string(s) + "m" + words + "\x1b[0m"
}
