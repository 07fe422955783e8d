package terms

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func wordsOf(text string) string {
	var words []string
	Each(text, func(_ Term, word string) { words = append(words, word) })
	return strings.Join(words, " ")
}

func TestEach(t *testing.T) {
	for text, want := range map[string]string{
		"Please turn off the lights!": "turn off lights",
		"get_user-name.v2":            "get user name v2",
		"10 mp3 files on S3":          "mp mp3 files on S3",
		"parseHTTPHeader":             "parse HTTP Header parseHTTPHeader",
		"URLs on GitHub":              "URLs on Git Hub GitHub",
		"查询天气，用API查":                  "查询 询天 天气 用 API 查",
		"カレンダー":                       "カレ レン ンダ ダー",
		"मौसम ❤️ погода":              "मौसम погода",
		strings.Repeat("q", 100):      "",
	} {
		if got := wordsOf(text); got != want {
			t.Errorf("%q has the words %q, want %q", text, got, want)
		}
	}
}

func TestFormsOfAWordShareATerm(t *testing.T) {
	for range 2 { // the second time, the stems are remembered
		if a, b := Of("Booked FLIGHTS ｃａｆé"), Of("booking flight cafe\u0301"); len(a) != 3 || !slices.Equal(a, b) {
			t.Errorf("%v and %v differ", a, b)
		}
	}
}

func TestSentences(t *testing.T) {
	got := Sentences("Open a.txt. Is 3.5 right?\r\n\r\n好的。再见")
	if want := []string{"Open a.txt.", "Is 3.5 right?", "好的。", "再见"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestScriptsOf(t *testing.T) {
	latin, han := ScriptsOf("a"), ScriptsOf("天")
	if latin == han || ScriptsOf("12 ?") != 0 || ScriptsOf("用 GitHub 搜索") != latin|han || ScriptsOf("what does 天 mean in this old poem") != latin {
		t.Error("the scripts are not told apart by their share")
	}
}

func TestAPhraseExpandsOnlyWhole(t *testing.T) {
	thesaurus := NewThesaurus([][]string{{"pull request", "PR", ""}})
	if got := thesaurus.Expand(Of("my pull requests")); !slices.Equal(got, Of("pr")) {
		t.Errorf("the phrase expands to %v", got)
	}
	if got := thesaurus.Expand(Of("request a pull")); len(got) > 0 {
		t.Errorf("its words expand to %v", got)
	}
}

func FuzzText(f *testing.F) {
	f.Add("getURLs 天气。É\xff. x", uint8(7))
	f.Fuzz(func(t *testing.T, text string, n uint8) {
		if slices.Contains(Of(text), 0) || slices.Contains(Words(text), "") || slices.Contains(Sentences(text), "") {
			t.Error("an empty piece")
		}
		if ends := Ends(text, int(n)); len(ends) > int(n)+1 || utf8.ValidString(text) && !utf8.ValidString(ends) {
			t.Errorf("the ends are %q", ends)
		}
	})
}

func TestWithoutFolders(t *testing.T) {
	for text, want := range map[string]string{
		"Open /srv/html/a.txt and (./b/c.md).": "Open a.txt and (c.md).",
		`Print C:\Users\ann\cv.docx`:           "Print C:cv.docx",
		"请保存到~/reports/q3.pdf里":                "请保存到q3.pdf里",
	} {
		if got := WithoutFolders(text); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
	for _, text := range []string{"https://example.com/a/b.md", "example.com/a/b.md", "read and/or write 1/2.5", "list /srv/html"} {
		if got := WithoutFolders(text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}
