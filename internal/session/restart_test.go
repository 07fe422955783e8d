package session

import (
	"log/slog"
	"testing"

	"toolsift/internal/state"
	"toolsift/rewrite"
)

func TestAConversationIsToldFromItsTwinAfterARestart(t *testing.T) {
	folder := t.TempDir()
	// start opens a conversation with the same words in a new process.
	start := func(reply string) (*state.Store, *Store, uint64) {
		records, err := state.Open(folder, slog.New(slog.DiscardHandler))
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = records.Close() })
		store := NewStore(records)
		opening := ask(t, store, alice, opus, noon, user("hi"))
		opening.Save(Reply{Message: rewrite.Message{Role: rewrite.Assistant, Text: reply}})
		return records, store, opening.Conversation.ID
	}
	records, _, want := start("Done.")
	if err := records.Close(); err != nil {
		t.Fatal(err)
	}
	_, store, twin := start("Hello.")

	if got := ask(t, store, alice, opus, noon, user("hi"), said(""), user("more")).Conversation.ID; got != want {
		t.Errorf("the request continues conversation %d, want %d; its twin is %d", got, want, twin)
	}
}
