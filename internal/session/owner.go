package session

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"regexp"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"
)

const (
	// minProofBytes keeps out the counters and constants that some servers use as
	// ids and signatures, which anybody could guess.
	minProofBytes = 16
	// provenSteps is how many of a history's latest turns with reasoning are looked up.
	provenSteps = 3
	// ofCredit stands for the history of a credit, so that a reply's id proves nothing in
	// its place. The upstream checks whose an id is, but it may never see a credit.
	ofCredit = "credit"
)

// owner says where a conversation's records are: under the caller and the model
// that it began with. Tokens are refreshed and models have several names, so
// those may not be the request's.
type owner struct {
	caller, model string
	// proven is set if the request holds a proof from the conversation.
	proven bool
}

// claim is stored under a proof, and names the owner of the reply that had it.
type claim struct {
	// Caller is sealed with the proof, since it salts hashes that the store holds too.
	Caller []byte
	Model  string
	// Refused is the conversation of a credit that a retry can redeem.
	Refused *Conversation
}

func (c *claim) bytes() int {
	total := 96 + len(c.Caller) + len(c.Model)
	if c.Refused != nil {
		total += c.Refused.bytes()
	}
	return total
}

// proof is a digest of a value that only the holder of a conversation can have.
type proof [sha256.Size]byte

// appendProofs adds a proof for each value that is hard to guess. history is the
// hash of the messages that the values answer, if the client sends those too.
func (s *Session) appendProofs(proofs []proof, history string, values ...string) []proof {
	for _, value := range values {
		if len(value) >= minProofBytes {
			h := sha256.New()
			writeText(h, s.Scope.Tenant, s.Scope.Upstream, history, value)
			proofs = append(proofs, proof(h.Sum(nil)))
		}
	}
	return proofs
}

// key says nothing of the proof, which seals the claim.
func (p proof) key() string {
	key := sha256.Sum256(p[:])
	return string(key[:])
}

func (p proof) seal() cipher.AEAD {
	block, _ := aes.NewCipher(p[:])                // The key's size is valid.
	seal, _ := cipher.NewGCMWithRandomNonce(block) // The block is AES.
	return seal
}

// requestProofs returns the proofs that the request holds, the latest first.
func (s *Session) requestProofs() []proof {
	r := s.request
	proofs := s.appendProofs(s.appendProofs(nil, ofCredit, r.Credit), "", r.Previous)
	var histories []string
	left := provenSteps
	for i, step := range slices.Backward(r.Steps) {
		if !step.Reasons || left == 0 {
			continue
		}
		if histories == nil {
			histories = hashSteps(xxh3.New(), r)
		}
		proofs = s.appendProofs(proofs, histories[i], step.Proofs[:]...)
		left--
	}
	return proofs
}

// findOwner takes the owner from the latest proof that has a claim. Without one,
// the conversation is the caller's own.
func (s *Session) findOwner() {
	s.owner = owner{caller: s.Scope.Caller, model: s.request.Model}
	proofs := s.requestProofs()
	if len(proofs) == 0 {
		return
	}
	keys := make([]string, len(proofs))
	for i, p := range proofs {
		keys[i] = p.key()
	}
	claims, _ := s.store.claims.AwaitAll("", keys) // Without an answer, the caller's own records are tried.
	for i, p := range proofs {
		claim, found := claims[keys[i]]
		if !found {
			continue
		}
		if caller, err := p.seal().Open(nil, nil, claim.Caller, nil); err == nil {
			s.owner, s.refused = owner{string(caller), claim.Model, true}, claim.Refused
			s.History.Edit.DropCredit = claim.Refused == nil && i == 0 && s.request.Credit != ""
			return
		}
	}
	if s.Scope.Group != "" && s.isKeptUnder(s.Scope.Group) {
		s.owner.caller = s.Scope.Group
	}
}

// isKeptUnder reports whether a caller has a record of one of the request's very replies.
func (s *Session) isKeptUnder(caller string) bool {
	if previous := s.request.Previous; previous != "" {
		_, found := await(s.store.replies, caller, s.key(previous))
		return found
	}
	if len(s.request.Steps) == 0 {
		return false
	}
	j := s.newJournal(owner{caller: caller, model: s.request.Model}, 0, false)
	return j.find() && j.marked
}

// saveClaims lets a request that holds one of reply's proofs find the conversation.
func (s *Session) saveClaims(reply Reply) {
	proofs := s.appendProofs(nil, "", slices.Compact(slices.Clone(reply.Thread.IDs))...)
	// Without a journal, a conversation that is not recognised only costs tokens.
	if s.journaled && s.request.Previous == "" && len(reply.Proofs) > 0 {
		histories := hashSteps(xxh3.New(), s.request)
		proofs = s.appendProofs(proofs, histories[len(histories)-1], reply.Proofs...)
	}
	save := func(p proof, refused *Conversation) {
		sealed := p.seal().Seal(nil, nil, []byte(s.owner.caller), nil)
		s.store.claims.Put("", p.key(), claim{Caller: sealed, Model: strings.Clone(s.owner.model), Refused: refused})
	}
	for _, p := range proofs {
		save(p, nil)
	}
	for _, p := range s.appendProofs(nil, ofCredit, reply.Credit) {
		if reply.Repeatable {
			save(p, new(s.Conversation))
		} else {
			save(p, nil)
		}
	}
}

// RedeemsCredit reports whether the request retries a refusal on another model,
// and must have the tools of Previous, which was that refusal's step.
func (s *Session) RedeemsCredit() bool {
	return s.refused != nil && s.Continues && s.Previous.ID == s.refused.ID
}

// snapshot matches the end of a model's name that only says which snapshot is meant.
var snapshot = regexp.MustCompile(`[-@](\d{4}-?\d\d-?\d\d|latest)$`)

// model returns the name under which the conversation's steps are kept. They
// describe one model's cache, so another model starts its own. The journal
// describes the prompt, and stays with the owner's.
func (s *Session) model() string {
	name := s.request.Model
	if name != s.owner.model && snapshot.ReplaceAllString(name, "") == snapshot.ReplaceAllString(s.owner.model, "") {
		return s.owner.model
	}
	return name
}
