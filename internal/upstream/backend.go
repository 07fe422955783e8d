package upstream

import (
	"bytes"
	"maps"
	"net/http"
	"strings"
	"time"

	"toolsift/internal/model"
)

// needsTTL is how long Needs stand. Finding them out again costs one request.
const needsTTL = 24 * time.Hour

// Needs is what is known of the form in which a model's server takes tools.
type Needs struct {
	// Backend is the kind of server, if its replies have shown it.
	Backend string
	// Changes are those that its refusals have asked for in every tool, and Tools
	// in single ones, in the terms of package adapt. The map is never modified.
	Changes uint32
	Tools   map[uint64]uint32
}

func (n Needs) equal(other Needs) bool {
	return n.Backend == other.Backend && n.Changes == other.Changes && maps.Equal(n.Tools, other.Tools)
}

// knownNeeds is the stored form of Needs.
type knownNeeds struct {
	Needs Needs
	At    time.Time
}

// BackendOf returns the kind of server that the header of a reply and the start of its body show, or "".
func BackendOf(header http.Header, start []byte) string {
	switch {
	case header.Get("Server") == "llama.cpp":
		return model.LlamaCpp
	case bytes.Contains(start, []byte(`"`+ollamaFingerprint+`"`)):
		return model.Ollama
	}
	return ""
}

// backend returns the kind of server that has written a whole answer for a model, or "".
func (u *Upstream) backend(a Answer, name string) string {
	switch fingerprint, shown := a.Round.Fingerprint, BackendOf(a.Header, nil); {
	case shown != "":
		return shown
	case strings.HasPrefix(fingerprint, vllmFingerprint):
		return model.VLLM
	case a.Header.Get("X-Powered-By") == "Express" && fingerprint == name:
		return model.LMStudio
	case fingerprint == ollamaFingerprint, u.base.Port() == ollamaPort:
		return model.Ollama
	}
	return ""
}

// Recognise notes the kind of server that has replied, unless that is "". It needs no confirming.
func (l *LearntQuirks) Recognise(backend string) {
	if backend != "" && backend != l.confirmedNeeds.Backend {
		l.Needs.Backend, l.confirmedNeeds.Backend = backend, backend
		l.saveNeeds()
	}
}

func (l *LearntQuirks) saveNeeds() {
	known := knownNeeds{l.confirmedNeeds, time.Now()}
	l.store.records.Update(l.caller, l.key, func(record *quirkRecord) { record.Needs = known })
}
