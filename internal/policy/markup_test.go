package policy

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestCloseMarkup(t *testing.T) {
	for text, want := range map[string]string{
		"Plain.":                                "",
		"```html\n<script>a()</script>\n```":    "",
		"```\nAn open fence hides nothing.":     "",
		"<DETAILS><details><!-- a":              "--></details></details>\n\n",
		"<details> is closed by `</details>`":   "</details>\n\n",
		"<details>\n\n````\n</details>\n```\n.": "````\n\n</details>\n\n",
	} {
		if got := CloseMarkup(text); got != want {
			t.Errorf("%q is closed by %q, want %q", text, got, want)
		}
	}
}

func TestAYesCountsAfterAnyClosedText(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"<script>", "</script>", "<!--", "-->", "<details>", "</details>", "`", "\n```\n", "\n~~~\n", "\n", "a"}
	for range 2000 {
		var markup strings.Builder
		for range random.IntN(8) {
			markup.WriteString(pieces[random.IntN(len(pieces))])
		}
		text := markup.String()
		message := text + "\n\n" + CloseMarkup(text) + ask(transfer)
		if _, asked := Wording("").Asked(message); !asked {
			t.Fatalf("a yes does not count after %q", message)
		}
	}
}
