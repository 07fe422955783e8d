package learning

// These figures say how fast a record learns and forgets.
const (
	// A tool's mean request follows about this many of its latest requests.
	meanWindow float32 = 32
	// After each decayEvery lessons, all counts are multiplied by decay, and those
	// below forgotten are dropped. A count halves in about 850 lessons.
	decayEvery         = 128
	decay      float32 = 0.9
	forgotten  float32 = 0.2
	// A tool with this many calls is trusted half as much as one with very many.
	halfTrust float32 = 1
	// The past counts in full once this share of the calls are of a tool that was called before.
	fullRelevance float32 = 0.25
	// A chance is (count - discount) / (total + skepticism), so that one case proves little.
	discount   float32 = 0.5
	skepticism float32 = 1
)

// These limits bound a record to about a megabyte.
const (
	maxTools      = 512
	maxFloats     = maxTools * 384
	maxCompanions = 16
)
