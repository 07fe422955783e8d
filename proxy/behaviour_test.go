package proxy_test

import (
	"maps"
	"testing"
)

// TestBehaviour is the one table of what holds on every protocol, streamed and not.
func TestBehaviour(t *testing.T) {
	table := behaviours{}
	for _, part := range []behaviours{filtering, learning, searching, guarding(), replying, shadowing, signing, permitting, confirming, teaching} {
		maps.Copy(table, part)
	}
	play(t, table, everyDialect...)
}
