package session

// Listing returns the order of tools and the search tool that were saved under id.
func (s *Session) Listing(id uint64) (Preamble, bool) {
	return s.store.preambles.Get(s.owner.caller, preambleKey(id))
}

// SaveListing makes id the conversation's Listing, and stores under it what build
// returns, unless that id is known. To lose a listing costs only tokens.
func (s *Session) SaveListing(id uint64, build func() Preamble) {
	s.Conversation.Listing = id
	if _, known := s.Listing(id); !known {
		s.store.preambles.Put(s.owner.caller, preambleKey(id), build())
	}
}
