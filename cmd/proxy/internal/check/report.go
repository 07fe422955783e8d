package check

import (
	"fmt"
	"slices"

	"toolsift/internal/model"
	"toolsift/internal/upstream"
)

// Report is the result of a check. Its JSON form is what --json prints.
type Report struct {
	Version  int    `json:"version"`
	Model    string `json:"model"`
	Protocol string `json:"protocol"`

	Cache Cache `json:"cache"`
	// Late is nil on a protocol that has no late tools.
	Late     *Late    `json:"late_tools,omitempty"`
	Settings Settings `json:"settings"`

	// Stopped is set if an error has ended the check early.
	Stopped     bool `json:"stopped"`
	Requests    int  `json:"requests"`
	InputTokens int  `json:"input_tokens"`
}

// Cache is what was found of the prompt cache.
type Cache struct {
	Caches   Finding `json:"caches"`
	Reported Finding `json:"reported"`
}

// Late is what was found of late tools. A finding is zero if its question did not arise.
type Late struct {
	Accepted Finding `json:"accepted,omitzero"`
	Deferred Finding `json:"deferred,omitzero"`
	Shown    Finding `json:"shown,omitzero"`
	// Cached and Reasoning say whether each survives an insertion.
	Cached    Finding `json:"keeps_cache,omitzero"`
	Reasoning Finding `json:"keeps_reasoning,omitzero"`
	// Unbound says whether reasoning survives a change of the tool list.
	Unbound Finding `json:"keeps_reasoning_with_other_tools,omitzero"`
}

// Finding is the answer to one question, and what shows it.
type Finding struct {
	Answer   string `json:"answer"`
	Evidence string `json:"evidence"`
}

// These are the answers.
const (
	Yes     = "yes"
	No      = "no"
	Unknown = "unknown"
)

func yes(format string, args ...any) Finding { return Finding{Yes, fmt.Sprintf(format, args...)} }
func no(format string, args ...any) Finding  { return Finding{No, fmt.Sprintf(format, args...)} }
func unknown(format string, args ...any) Finding {
	return Finding{Unknown, fmt.Sprintf(format, args...)}
}

// Settings are the keys that the model's entry under "models" needs.
type Settings struct {
	Cache           string `json:"cache,omitempty"`
	LateTools       *bool  `json:"late_tools,omitempty"`
	SignedReasoning *bool  `json:"signed_reasoning,omitempty"`
}

// neededSettings returns the settings in which the findings contradict what toolsift assumes.
func (r *Report) neededSettings(assumed model.Spec, protocol, fingerprint string) Settings {
	var s Settings
	knowsCache := assumed.Cache != "" || upstream.CacheOfServer(fingerprint) != ""
	if r.Cache.Caches.Answer == Yes && r.Cache.Reported.Answer == No && !knowsCache {
		s.Cache = model.SharedCache
	}
	if r.Late == nil {
		return s
	}
	on := assumed.LateTools.On(protocol)
	if on && r.Late.fails() || !on && r.Late.works() {
		s.LateTools = new(!on)
	}
	// Some accounts are spared a binding that others have, so it is never advised against.
	if r.Late.Unbound.Answer == No && !assumed.SignedReasoning {
		s.SignedReasoning = new(true)
	}
	return s
}

// fails reports whether late tools lose a tool or reasoning, or save nothing. One
// miss of the cache is too little to tell that by.
func (l *Late) fails() bool {
	return slices.Contains([]string{l.Accepted.Answer, l.Deferred.Answer, l.Shown.Answer, l.Reasoning.Answer}, No)
}

func (l *Late) works() bool { return l.Shown.Answer == Yes && l.Cached.Answer != No && !l.fails() }
