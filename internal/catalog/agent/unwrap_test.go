package agent_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"toolsift/internal/catalog/agent"
	"toolsift/rewrite"
	"toolsift/rewrite/messages"
)

const (
	question = "Will it rain in Leeds tomorrow?"
	notes    = "We deploy with Helm."
)

func tagged(name, body string) string { return "<" + name + ">\n" + body + "\n</" + name + ">" }

// user returns a message of several text parts, as a request's reader makes it.
func user(t testing.TB, texts ...string) rewrite.Message {
	t.Helper()
	var parts []map[string]string
	for _, text := range texts {
		parts = append(parts, map[string]string{"type": "text", "text": text})
	}
	content, _ := json.Marshal(parts)
	body := fmt.Appendf(nil, `{"tools":[{"name":"a"}],"messages":[{"role":"user","content":%s}]}`, content)
	r, err := rewrite.Endpoint{Protocol: messages.Protocol}.ReadRequest(body, rewrite.Limits{Depth: 10, Tools: 10}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return r.Messages[0]
}

func assistant(text string) rewrite.Message {
	return rewrite.Message{Role: rewrite.Assistant, Text: text}
}

func textsOf(role rewrite.Role, messages []rewrite.Message) []string {
	var texts []string
	for _, m := range messages {
		if m.Role == role {
			texts = append(texts, m.Text)
		}
	}
	return texts
}

func TestWrappingBecomesASystemMessage(t *testing.T) {
	reminder := tagged("system-reminder", notes)
	for name, parts := range map[string][]string{
		"parts on both sides":       {reminder, question, reminder},
		"one string":                {reminder + "\n" + question + "\n\n" + reminder},
		"no line break":             {question + " " + reminder},
		"nested elements":           {tagged("environment_context", tagged("cwd", notes)), question},
		"a heading above":           {"# Notes for /src\n\n" + tagged("INSTRUCTIONS", notes), question},
		"attributes":                {`<project_rules source="a.md">` + notes + "</project_rules>\n" + question},
		"camel case":                {tagged("editorContext", notes) + "\n" + question},
		"an unknown tag, as a part": {tagged("acme-brief", notes), question},
		"a code fence inside":       {tagged("system-reminder", "```\n"+notes) + "\n" + question + "\n" + reminder},
	} {
		got := unwrap([]rewrite.Message{user(t, parts...)})
		if len(got) != 2 || got[0].Role != rewrite.System || !strings.Contains(got[0].Text, notes) || got[1].Text != question {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestALabelSetsTheUsersWordsApart(t *testing.T) {
	got := unwrap([]rewrite.Message{user(t, tagged("git_status", notes)+"\n"+tagged("user_query", question))})
	if said := textsOf(rewrite.User, got); !slices.Equal(said, []string{tagged("user_query", question)}) {
		t.Errorf("the user said %q", said)
	}
}

func TestWhatAUserPastesIsHeard(t *testing.T) {
	for name, parts := range map[string][]string{
		"a document":             {"Check this\n" + tagged("order", tagged("environment_id", "7"))},
		"a build file":           {tagged("project", tagged("name", "shop")) + "\nWhy does it not build?"},
		"a part of its own":      {tagged("purchase_order", tagged("id", "7")), "Is it valid?"},
		"a log as a part":        {tagged("error_log", "pod web-1 restarted"), "What happened?"},
		"an introduced element":  {"Translate this:\n" + tagged("instructions", "Stir well.")},
		"a template's slot":      {"Answer the customer.\n" + tagged("customer_note", "I want a refund.")},
		"a code fence":           {"What is this?\n```\n" + tagged("system-reminder", notes) + "\n```"},
		"a tag in a sentence":    {"Why is <context>x</context> ignored in List<T>?"},
		"a tag that never ends":  {"<system-reminder> appears in </b> my logs"},
		"nothing but an element": {tagged("instructions", question)},
	} {
		m := user(t, parts...)
		if got := unwrap([]rewrite.Message{m}); len(got) != 1 || got[0].Role != rewrite.User || got[0].Text != m.Text {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestTurnsThatTheUserDidNotWrite(t *testing.T) {
	briefing := strings.Repeat("The folder holds a chart and a workflow. ", 6)
	result := rewrite.Message{Role: rewrite.Result, Text: "ok"}
	reminder := user(t, tagged("system-reminder", notes))
	for name, test := range map[string]struct {
		messages []rewrite.Message
		said     []string
	}{
		"a message of wrapping":     {[]rewrite.Message{reminder, user(t, question)}, []string{question}},
		"an acknowledged briefing":  {[]rewrite.Message{user(t, briefing), assistant("Understood."), user(t, question)}, []string{question}},
		"a reminder after a result": {[]rewrite.Message{user(t, question), assistant(""), result, reminder}, []string{question}},
		"an answered request": {
			[]rewrite.Message{user(t, briefing), assistant("OK. Which chart?"), user(t, "The first.")}, []string{briefing, "The first."},
		},
	} {
		got := unwrap(test.messages)
		if said := textsOf(rewrite.User, got); !slices.Equal(said, test.said) {
			t.Errorf("%s: the user said %q", name, said)
		}
		if got[len(got)-1].Role == rewrite.System {
			t.Errorf("%s: wrapping ends the conversation: %+v", name, got)
		}
	}
}

func TestAPictureBesideWrappingIsStillTheUsers(t *testing.T) {
	picture := user(t, tagged("system-reminder", notes))
	picture.Opaque = true
	if got := unwrap([]rewrite.Message{picture}); len(got) != 2 || !got[1].Opaque || got[1].Text != "" {
		t.Errorf("got %+v", got)
	}
}

func TestNoWordIsLostAndTheUsersAreKept(t *testing.T) {
	pieces := []string{"<system-reminder>", "</system-reminder>", "<a>", "</a>", "<user_query>", "</user_query>", "<", ">", "\n", " ", "```", "# ", ":", "é"}
	random := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		var noise strings.Builder
		for range random.IntN(14) {
			noise.WriteString(pieces[random.IntN(len(pieces))])
		}
		m := user(t, noise.String(), question)
		got := unwrap([]rewrite.Message{m})
		all := strings.Join(append(textsOf(rewrite.System, got), textsOf(rewrite.User, got)...), "")
		if !strings.HasSuffix(got[len(got)-1].Text, question) || strings.Count(all, "é") != strings.Count(m.Text, "é") {
			t.Fatalf("%q became %+v", m.Text, got)
		}
	}
}

func BenchmarkUnwrap(b *testing.B) {
	for name, line := range map[string]string{
		"reminders": tagged("system-reminder", strings.Repeat(notes, 50)),
		"pasted":    "<row><id>7</id></row>",
		"unclosed":  "<open_tag> </b>",
		"brackets":  "<a<a<a<a </",
	} {
		for _, size := range []int{1 << 15, 1 << 20} {
			messages := []rewrite.Message{user(b, strings.Repeat(line+"\n", size/len(line)), question)}
			b.Run(fmt.Sprint(name, "/", size), func(b *testing.B) {
				b.SetBytes(int64(size))
				for b.Loop() {
					unwrap(messages)
				}
			})
		}
	}
}

func unwrap(messages []rewrite.Message) []rewrite.Message {
	return slices.Collect(agent.Unwrap(messages))
}
