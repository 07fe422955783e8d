package tokenizer

import (
	"encoding/base64"
	"encoding/binary"
	"slices"
	"strings"
	"testing"
)

// The embed package compares real vocabularies with the reference implementation.

const template = `"post_processor": {"single": [{"SpecialToken": {"id": "<s>"}}, {}, {"SpecialToken": {"id": "</s>"}}]},`

const wordPieceJSON = `{` + template + `
	"normalizer": {"type": "BertNormalizer", "clean_text": true, "handle_chinese_chars": true, "lowercase": true},
	"pre_tokenizer": {"type": "BertPreTokenizer"},
	"model": {"type": "WordPiece", "unk_token": "?", "continuing_subword_prefix": "##", "max_input_chars_per_word": 6,
		"vocab": {"<s>": 0, "</s>": 1, "?": 2, "a": 3, "ab": 4, "##b": 5, "##c": 6, ",": 7, "中": 8}}}`

func unigramJSON(charsmap []byte) string {
	return `{` + template + `
	"normalizer": {"type": "Precompiled", "precompiled_charsmap": "` + base64.StdEncoding.EncodeToString(charsmap) + `"},
	"pre_tokenizer": {"type": "Sequence", "pretokenizers": [
		{"type": "WhitespaceSplit"}, {"type": "Metaspace", "replacement": "▁", "add_prefix_space": true}]},
	"model": {"type": "Unigram", "unk_id": 2,
		"vocab": [["<s>", 0], ["</s>", 0], ["<unk>", 0], ["▁", -1], ["▁a", -2], ["▁ab", -3], ["bc", -2], ["c", -5]]}}`
}

// mergingJSON has the pipeline that merges spaces, in place of cutting at them.
func mergingJSON() string {
	return strings.NewReplacer(
		`{"type": "Precompiled"`, `{"type": "Sequence", "normalizers": [{"type": "Precompiled"`,
		`"pre_tokenizer": {"type": "Sequence", "pretokenizers": [`, `{"type": "Replace", "pattern": {"Regex": " {2,}"}, "content": " "}]},`,
		`{"type": "WhitespaceSplit"},`, `"pre_tokenizer":`,
		`true}]}`, `true}`,
	).Replace(unigramJSON(bang()))
}

// bang is a charsmap that turns "!" into "bc".
func bang() []byte {
	trie := make([]uint32, 64)
	trie['!'] = '!' | 1<<8 | 1<<10
	trie['!'^1] = 1 << 31
	data, _ := binary.Append(binary.LittleEndian.AppendUint32(nil, 4*64), binary.LittleEndian, trie)
	return append(data, "bc\x00"...)
}

func parse(t testing.TB, spec string) *Tokenizer {
	t.Helper()
	tok, err := Parse([]byte(spec))
	if err != nil {
		t.Fatal(err)
	}
	return tok
}

func TestEncode(t *testing.T) {
	wordPiece, unigram := parse(t, wordPieceJSON), parse(t, unigramJSON(bang()))
	merging := parse(t, mergingJSON())
	for _, c := range []struct {
		tokenizer *Tokenizer
		text      string
		want      []int32
	}{
		{wordPiece, "", nil},
		{wordPiece, "Ábbc,\ta中", []int32{4, 5, 6, 7, 3, 8}},
		{wordPiece, "abx a", []int32{2, 3}},
		{wordPiece, "abbbbbb", []int32{2}},
		{wordPiece, "a\xff\x00b", []int32{4}},
		{wordPiece, "<s>", []int32{2, 2, 2}},
		{wordPiece, strings.Repeat("a,", 100), []int32{3, 7, 3, 7, 3, 7}},
		{wordPiece, strings.Repeat(" ", 8*maxBytesPerToken) + "a", nil},
		{unigram, "abc", []int32{4, 6}}, // Taking the longest token first would score less.
		{unigram, " ab\n\na! ", []int32{5, 4, 6}},
		{unigram, "xyzc", []int32{3, 2, 7}},
		{unigram, "a▁▁a", []int32{4, 3, 4}},
		{merging, "", nil},
		{merging, "  a   ab  ", []int32{4, 5, 3}},
		{merging, "a\ta", []int32{4, 2}},
	} {
		want := slices.Concat([]int32{0}, c.want, []int32{1})
		if got := c.tokenizer.Encode(c.text, 8); !slices.Equal(got, want) {
			t.Errorf("%q: got %v, want %v", c.text, got, want)
		}
	}
}

func TestParseRefusesWhatItCannotFollow(t *testing.T) {
	unigram := unigramJSON(bang())
	for _, c := range []struct{ spec, old, replacement, want string }{
		{wordPieceJSON, "BertPreTokenizer", "ByteLevel", "ByteLevel"},
		{wordPieceJSON, `{`, `{"added_tokens": [{"content": "word"}],`, "added tokens"},
		{wordPieceJSON, `"中": 8`, `"中": 9`, "out of range"},
		{wordPieceJSON, `"?": 2`, `"!": 2`, "unknown token"},
		{wordPieceJSON, `{}, `, ``, "post-processor"},
		{unigram, `"unk_id": 2`, `"unk_id": 99`, "unknown token"},
		{unigram, `"unk_id": 2`, `"byte_fallback": true`, "byte fallback"},
		{mergingJSON(), `{2,}`, `{3,}`, "not supported"},
		{unigram, `true`, `true, "split": false`, "start each word"},
		{unigram, `true`, `false`, "start each word"},
		{unigram, `["c", -5]`, `["c"]`, "entry 7"},
		{unigramJSON(bang()[:100]), "", "", "cut short"},
	} {
		_, err := Parse([]byte(strings.Replace(c.spec, c.old, c.replacement, 1)))
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got error %v, want %q", err, c.want)
		}
	}
}

// checkEncode holds for any tokenizer and text: ids are in range, and a lower
// limit gives a prefix.
func checkEncode(t *testing.T, tok *Tokenizer, text string) {
	long, short := tok.Encode(text, 64), tok.Encode(text, 8)
	if len(long) > 64 || len(short) > 8 || slices.Min(long) < 0 || int(slices.Max(long)) >= tok.Size() {
		t.Fatalf("got %v and %v", long, short)
	}
	if n := len(short) - 1; len(text) <= 8*maxBytesPerToken && !slices.Equal(short[:n], long[:n]) {
		t.Fatalf("%v does not start %v", short, long)
	}
	if tok.Readable(long) && len(long) == 2 {
		t.Fatal("no text is readable")
	}
}

const awkward = "Ábc, 中!\u0301 ▁x\xff\x00 👍🏽"

func FuzzEncode(f *testing.F) {
	wordPiece, unigram := parse(f, wordPieceJSON), parse(f, unigramJSON(bang()))
	f.Add(awkward)
	f.Fuzz(func(t *testing.T, text string) {
		checkEncode(t, wordPiece, text)
		checkEncode(t, unigram, text)
	})
}

func FuzzParse(f *testing.F) {
	f.Add(wordPieceJSON)
	f.Add(unigramJSON(bang()))
	f.Fuzz(func(t *testing.T, spec string) {
		if tok, err := Parse([]byte(spec)); err == nil {
			checkEncode(t, tok, awkward)
		}
	})
}

func FuzzCharsmap(f *testing.F) {
	f.Add(bang(), awkward)
	f.Add(append(bang()[:260], "\xe4\xff"...), awkward)
	f.Fuzz(func(t *testing.T, charsmap []byte, text string) {
		if tok, err := Parse([]byte(unigramJSON(charsmap))); err == nil {
			checkEncode(t, tok, text)
		}
	})
}
