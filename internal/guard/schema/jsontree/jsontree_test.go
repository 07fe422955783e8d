package jsontree_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"toolsift/internal/guard/schema/jsontree"
)

func TestLimits(t *testing.T) {
	for _, text := range []string{
		"[[[[1]]]]", "1e1001", "1E-1001", "1e99999999999999999999999", strings.Repeat("9", 1001),
		"[" + strings.Repeat("0,", 250_000) + "0]",
	} {
		if _, err := jsontree.Parse(text, 3); !errors.Is(err, jsontree.ErrLimit) {
			t.Errorf("%.30s: %v", text, err)
		}
	}
}

func TestRepeatedKeys(t *testing.T) {
	var members strings.Builder
	for size := range 40 {
		fmt.Fprintf(&members, `"k%d":0,`, size)
		for _, key := range []int{0, size, size + 1} {
			_, err := jsontree.Parse(fmt.Sprintf(`{%s"\u006b%d":1}`, &members, key), 1)
			if repeated := key <= size; repeated != (err != nil) {
				t.Errorf("key %d after %d keys: %v", key, size+1, err)
			}
		}
	}
}

func TestRemoveEverySubset(t *testing.T) {
	const text = `{ "a":1 , "b":{"c":2},"d":[] ,"e":"," }`
	for subset := range 16 {
		root, _ := jsontree.Parse(text, 8)
		want := root.Plain().(map[string]any)
		var members []*jsontree.Value
		for i, member := range root.Children {
			if subset&(1<<i) != 0 {
				members = append(members, member, member)
				delete(want, member.Key)
			}
		}
		edited := jsontree.Apply(text, jsontree.Remove(members))
		if got, err := jsontree.Parse(edited, 8); err != nil || !reflect.DeepEqual(got.Plain(), want) {
			t.Errorf("subset %04b: %s", subset, edited)
		}
	}
}

func TestCanonicalNumberIsOneSpellingOfTheValue(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	spellings := map[string]string{}
	for range 5000 {
		literal := fmt.Sprintf("%s%d.%02de%d", []string{"", "-"}[r.IntN(2)], r.IntN(3)*10, r.IntN(3)*5, r.IntN(60)-30)
		canonical := jsontree.CanonicalNumber(literal)
		want, _ := new(big.Rat).SetString(literal)
		got, _ := new(big.Rat).SetString(canonical)
		if other, ok := spellings[want.String()]; !json.Valid([]byte(canonical)) || got.Cmp(want) != 0 || ok && other != canonical {
			t.Fatalf("%s became %s; another spelling became %s", literal, canonical, other)
		}
		spellings[want.String()] = canonical
	}
}

// FuzzParse holds the parser to encoding/json.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		`{"a":[1,-0.5e+3,true,null],"é\n":{"b":"\ud83d\ude00"}}`, `{"a":1,}`, "[\"a\nb\",] x", `{"a":1,"a":2}`, "\"\xff\"", "01", "",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if end, fixes, err := jsontree.Scan(text, 64); err == nil {
			if fixed := jsontree.Apply(text[:end], fixes); !json.Valid([]byte(fixed)) {
				t.Fatalf("Scan made %q", fixed)
			}
		}
		root, err := jsontree.Parse(text, 64)
		valid := json.Valid([]byte(text)) && utf8.ValidString(text)
		if err != nil {
			if valid && !errors.Is(err, jsontree.ErrLimit) && !strings.Contains(err.Error(), "is repeated") {
				t.Fatalf("refused valid JSON: %v", err)
			}
			return
		}
		var want any
		decoder := json.NewDecoder(strings.NewReader(text[root.Start:root.End]))
		decoder.UseNumber()
		if err := decoder.Decode(&want); err != nil || !valid || !reflect.DeepEqual(root.Plain(), want) {
			t.Fatalf("got %#v, want %#v (%v)", root.Plain(), want, err)
		}
	})
}
