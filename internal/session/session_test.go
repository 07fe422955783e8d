package session

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"toolsift/internal/state"
	"toolsift/rewrite"
	"toolsift/rewrite/messages"
	"toolsift/rewrite/responses"
)

const (
	opus      = "claude-opus-5-5"
	signature = "a signature that nobody could guess"
)

var (
	alice = Scope{Caller: "alice"}
	bob   = Scope{Caller: "bob"}
	noon  = time.Date(2027, 1, 1, 12, 0, 0, 0, time.UTC)
)

func user(text string) string { return fmt.Sprintf(`{"role":"user","content":%q}`, text) }

// said returns a turn of the model, which has reasoning unless signature is empty.
func said(signature string) string {
	if signature == "" {
		return `{"role":"assistant","content":"Done."}`
	}
	return fmt.Sprintf(`{"role":"assistant","content":[{"type":"thinking","signature":%q},{"type":"text","text":"Done."}]}`, signature)
}

// asking is a request on its way through a Store.
type asking struct {
	*Session
	journal *Journal
}

func ask(t *testing.T, store *Store, scope Scope, model string, at time.Time, history ...string) asking {
	t.Helper()
	body := fmt.Sprintf(`{"model":%q,"messages":[%s]}`, model, strings.Join(history, ","))
	request, err := rewrite.Endpoint{Protocol: messages.Protocol}.ReadRequest([]byte(body), rewrite.Limits{Depth: 16, Tools: 16}, nil)
	if err != nil {
		t.Fatal(err)
	}
	s := store.Open(scope, request)
	journal := s.OpenJournal(1, false)
	s.Resume(at, func(Conversation) bool { return true })
	return asking{s, journal}
}

// answer saves the reply that said(signature) gives back, with an entry that is known by id.
func (a asking) answer(signature string, id uint64) {
	a.Save(Reply{Message: rewrite.Message{Role: rewrite.Assistant, Text: "Done."}, Proofs: []string{signature}})
	a.journal.Save(Entry{Preamble: id, OpenedAt: time.Now()}, signature)
}

func TestWhoFindsAConversation(t *testing.T) {
	for name, c := range map[string]struct {
		scope        Scope
		model        string
		first, given string // the reply's signature, and the one that comes back
		opening      string
		journal      bool
		step         bool
	}{
		"its caller":                          {alice, opus, signature, signature, "hi", true, true},
		"its caller, without the reasoning":   {alice, opus, signature, "", "hi", true, true},
		"a new token":                         {bob, opus, signature, signature, "hi", true, true},
		"a dated name":                        {alice, opus + "-20260915", signature, signature, "hi", true, true},
		"another model, with its own cache":   {alice, "claude-sonnet-5-5", signature, signature, "hi", true, false},
		"a caller with one more key":          {Scope{Caller: "carol", Group: "alice"}, opus, signature, signature, "hi", true, true},
		"a stranger with the same words":      {bob, opus, signature, "", "hi", false, false},
		"a stranger with its own signature":   {bob, opus, signature, signature + "!", "hi", false, false},
		"a stranger of the same group":        {Scope{Caller: "carol", Group: "alice"}, opus, signature, signature + "!", "hi", false, false},
		"a signature that anyone could guess": {bob, opus, "sig_1", "sig_1", "hi", false, false},
		"the signature in another history":    {bob, opus, signature, signature, "hello", false, false},
		"another tenant":                      {Scope{Caller: "bob", Tenant: "sales"}, opus, signature, signature, "hi", false, false},
		"another upstream":                    {Scope{Caller: "alice", Upstream: "eu"}, opus, signature, signature, "hi", false, false},
	} {
		store := NewStore(state.Memory())
		ask(t, store, alice, opus, noon, user("hi")).answer(c.first, 7)
		next := ask(t, store, c.scope, c.model, noon, user(c.opening), said(c.given), user("Go on."))
		if next.journal.Found != c.journal || next.journal.Shaped() != c.journal || next.Continues != c.step {
			t.Errorf("%s: journal %t, shaped %t, step %t", name, next.journal.Found, next.journal.Shaped(), next.Continues)
		}
	}
}

func TestAConversationWithoutClaimsIsFoundUnderItsGroup(t *testing.T) {
	store := NewStore(state.Memory())
	ask(t, store, alice, opus, noon, user("hi")).journal.Save(Entry{Preamble: 7}, signature)
	history := []string{user("hi"), said(signature), user("Go on.")}
	if !ask(t, store, Scope{Caller: "carol", Group: "alice"}, opus, noon, history...).journal.Shaped() {
		t.Error("it is lost")
	}
	if ask(t, store, bob, opus, noon, history...).journal.Found {
		t.Error("a caller outside the group found it")
	}
}

func TestAStoredReplyIsContinuedByItsIDAlone(t *testing.T) {
	for id, want := range map[string]string{"resp_0123456789abcdef": "last round", "resp_1": ""} {
		store := NewStore(state.Memory())
		ask(t, store, alice, opus, noon, user("hi")).Save(Reply{Thread: rewrite.Thread{IDs: []string{id, "last round"}}})
		body := fmt.Sprintf(`{"model":%q,"previous_response_id":%q,"input":"Go on."}`, opus, id)
		request, err := rewrite.Endpoint{Protocol: responses.Protocol}.ReadRequest([]byte(body), rewrite.Limits{Depth: 16, Tools: 16}, nil)
		if err != nil {
			t.Fatal(err)
		}
		if got := store.Open(bob, request).History.Edit.Previous; got != want {
			t.Errorf("%s continues %q under a new token, want %q", id, got, want)
		}
	}
}

func TestTheIDOfAReplyIsNoCredit(t *testing.T) {
	const id, credit = "msg_0123456789abcdef", "a credit that nobody could guess"
	store := NewStore(state.Memory())
	ask(t, store, alice, opus, noon, user("hi")).Save(Reply{Thread: rewrite.Thread{IDs: []string{id}}, Credit: credit})
	for token, want := range map[string]string{id: "bob", credit: "alice"} {
		if got := store.Open(bob, &rewrite.Request{Model: opus, Credit: token}).owner.caller; got != want {
			t.Errorf("%q as a credit reaches the records of %s, want %s", token, got, want)
		}
	}
}

func TestAClaimHidesItsCaller(t *testing.T) {
	store := NewStore(state.Memory())
	ask(t, store, alice, opus, noon, user("hi")).answer(signature, 7)
	proof := ask(t, store, bob, opus, noon, user("hi"), said(signature), user("Go on.")).requestProofs()[0]
	claim, found := store.claims.Get("", proof.key())
	if !found || bytes.Contains(claim.Caller, []byte(alice.Caller)) {
		t.Errorf("found %t, with the caller %q", found, claim.Caller)
	}
}

func TestAPreambleGoesOnlyToItsOwner(t *testing.T) {
	store := NewStore(state.Memory())
	first := ask(t, store, alice, opus, noon, user("hi"))
	first.journal.SavePreamble(7, func() Preamble { return Preamble{FinderDescription: "Alice's notes", Source: 1} })
	first.answer(signature, 7)
	for name, c := range map[string]struct {
		history []string
		source  uint64
		want    bool
	}{
		"a retry":                         {[]string{user("hi")}, 1, true},
		"the same words with other tools": {[]string{user("hi")}, 2, false},
		"the same reply with other tools": {[]string{user("hi"), said(""), user("Go on.")}, 2, false},
		"its reasoning with other tools":  {[]string{user("hi"), said(signature), user("Go on.")}, 2, true},
	} {
		_, got := ask(t, store, alice, opus, noon, c.history...).journal.Preamble(func([]uint64) uint64 { return c.source })
		if got != c.want {
			t.Errorf("%s: got it: %t", name, got)
		}
	}
}

func TestTheCensusCountsEachOpenConversationOnce(t *testing.T) {
	store := NewStore(state.Memory())
	expect := func(hours time.Duration, want int) {
		t.Helper()
		if got := store.OpenShaped(noon.Add(hours * time.Hour)); got != want {
			t.Errorf("%d are open after %d hours, want %d", got, hours, want)
		}
	}
	ask(t, store, alice, opus, noon, user("hi")).answer(signature, 1)
	ask(t, store, alice, opus, noon, user("hi")).answer(signature+"2", 2)
	expect(0, 2)
	history := []string{user("hi"), said(signature), user("Go on.")}
	ask(t, store, alice, opus, noon.Add(5*time.Hour), history...).answer(signature+"3", 1)
	expect(5, 2)
	expect(26, 1)
	expect(31, 0)
	ask(t, store, alice, opus, noon.Add(6*time.Hour), append(history, said(signature+"3"), user("Bye."))...).journal.Save(Entry{Closed: true}, "")
	expect(6, 1)
}

func TestEveryBranchFindsItsOwnEntry(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	store := NewStore(state.Memory())
	histories := [][]string{nil} // Each ends in the reply whose entry has its index.
	for id := 1; id < 400; id++ {
		parent := random.IntN(id)
		history := append(slices.Clone(histories[parent]), user([]string{"hi", "Go on."}[random.IntN(2)]))
		a := ask(t, store, Scope{Caller: fmt.Sprint("token ", id)}, opus, noon, history...)
		// A request that has been made before finds that step's entry instead.
		if j := a.journal; j.Found != (parent > 0) || !j.Repeats && j.Previous.Preamble != uint64(parent) {
			t.Fatalf("request %d follows %d, and found %t the entry of %d", id, parent, j.Found, j.Previous.Preamble)
		}
		a.answer(fmt.Sprint(signature, id), uint64(id))
		histories = append(histories, append(history, said(fmt.Sprint(signature, id))))
	}
}
