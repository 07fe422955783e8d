package rewrite

import (
	"cmp"

	"github.com/tidwall/gjson"
)

// A proof is a value that the upstream made up for one reply and that the client
// gives back. Only someone who got that reply can have it.

// proofsOf returns the signature and the id of a reasoning block or item. Some
// clients give back only one of the two.
func proofsOf(reasoning gjson.Result) [2]string {
	return [2]string{firstOf(reasoning, "signature", "data", "encrypted_content").Str, reasoning.Get("id").Str}
}

// Proofs returns the values that the reply's Step.Proofs may have in a later history.
func (r *Reply) Proofs() []string {
	var all []string
	for i, round := range r.rounds {
		// The client gets no signed reasoning but the first round's.
		if len(round.Turns) > 0 && (i == 0 || !r.source.Signed) {
			proofs := proofsOf(round.Turns[0].firstReasoning())
			all = append(all, proofs[:]...)
		}
	}
	return all
}

// creditKey names the token that Messages gives with a refusal. It pays for the
// cache of a retry on another model, if that retry has the same body.
// https://github.com/anthropics/anthropic-sdk-python/blob/v2.25.0/src/anthropic/types/beta/beta_refusal_stop_details.py
const creditKey = "fallback_credit_token"

// Credit returns the token with which the request retries a refusal on another model, if it does.
func (r *Request) Credit() string {
	credit := r.body.get(creditKey)
	return cmp.Or(credit.Str, credit.Get("token").Str)
}

// Credit returns the token with which the client may retry the reply on another
// model, if there is one. repeatable is false if hidden turns led to it, since no
// retry has those.
func (r *Reply) Credit() (token string, repeatable bool) {
	if r.request.Protocol != Messages || len(r.rounds) == 0 {
		return "", false
	}
	last := r.rounds[len(r.rounds)-1]
	return gjson.Get(last.body, "stop_details."+creditKey).Str, len(r.rounds) == 1
}
