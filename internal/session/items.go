package session

import (
	"slices"
	"strings"
)

// maxOrphans bounds the orphans that are remembered for one caller and upstream.
// A forgotten one costs a refused request, whose error names it again.
const maxOrphans = 1024

// recallItems finds the items of a history that the upstream would not take
// back: orphaned reasoning, and notes of toolsift's own, which it never had.
func (s *Session) recallItems() {
	r, h := s.request, &s.History
	h.Edit.DropItems = map[string]bool{}
	if len(r.ItemIDs) > 0 {
		orphans, _ := s.store.orphans.Get(s.owner.caller, s.Scope.Upstream)
		for _, id := range orphans {
			h.Edit.DropItems[id] = true
		}
	}
	for i, message := range r.Messages {
		if message.NoteID == "" {
			continue
		}
		if h.Edit.Notes == nil {
			h.Edit.Notes, h.Messages = map[string]string{}, slices.Clone(r.Messages)
		}
		note, _ := s.store.notes.Get(s.owner.caller, s.key(message.NoteID))
		h.Messages[i].Text = note
		h.Edit.Notes[message.NoteID] = note
	}
}

// SaveOrphans notes reasoning items that the client has without the item that
// followed them. The upstream refuses those, so later requests leave them out.
func (s *Session) SaveOrphans(ids ...string) {
	if len(ids) == 0 {
		return
	}
	s.store.orphans.Update(s.owner.caller, s.Scope.Upstream, func(orphans *[]string) {
		all := slices.Clone(*orphans) // Other requests may be reading the old list.
		for _, id := range ids {
			all = append(all, strings.Clone(id))
		}
		*orphans = all[max(len(all)-maxOrphans, 0):]
	})
}
