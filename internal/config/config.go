// Package config owns toolsift's settings: their defaults, and how a file,
// the environment and flags are read into them, at the start and when the file changes.
package config

import (
	"log/slog"
	"time"

	"toolsift/internal/model"
	"toolsift/internal/policy"
	"toolsift/internal/profile"
	"toolsift/routing/embed"
)

// Version is the version of the file format.
const Version = 1

// Config is every setting. config.example.yaml documents each one. A change of
// the file applies to the next request, unless the setting has the tag reload:"restart".
type Config struct {
	Version     int               `yaml:"version"`
	Upstream    string            `yaml:"upstream" reload:"restart"`
	Upstreams   map[string]string `yaml:"upstreams" reload:"restart"`
	AWSSigning  []string          `yaml:"aws_signing" reload:"restart"`
	Listen      string            `yaml:"listen" reload:"restart"`
	AdminListen string            `yaml:"admin_listen" reload:"restart"`
	Mode        string            `yaml:"mode" oneof:"enforce shadow"`
	Skills      string            `yaml:"skills" reload:"restart"`
	State       string            `yaml:"state" reload:"restart"`
	LogLevel    string            `yaml:"log_level" oneof:"debug info warn error"`
	// ControlShare is the chance that a new conversation gets every tool, for comparison.
	ControlShare float64 `yaml:"control_share" min:"0" max:"1"`

	Routing    Routing        `yaml:"routing"`
	Embeddings Embeddings     `yaml:"embeddings" reload:"restart"`
	Guard      Guard          `yaml:"guard"`
	Replies    Replies        `yaml:"replies"`
	Models     []model.Rule   `yaml:"models"`
	Tools      []profile.Rule `yaml:"tools"`
	Policy     policy.Config  `yaml:"policy"`
	Trace      Trace          `yaml:"trace" reload:"restart"`
	Limits     Limits         `yaml:"limits"`
}

// Level returns LogLevel as slog takes it.
func (c Config) Level() (level slog.Level) {
	_ = level.UnmarshalText([]byte(c.LogLevel)) // The tag allows only slog's names.
	return level
}

// Values of Config.Mode.
const (
	Enforce = "enforce"
	Shadow  = "shadow"
)

// Routing is how tools are chosen.
type Routing struct {
	Planner      bool       `yaml:"planner"`
	Learn        bool       `yaml:"learn"`
	Strategy     string     `yaml:"strategy" oneof:"fused cascade"`
	TopK         int        `yaml:"top_k" min:"0" max:"10000"`
	TokenBudget  int        `yaml:"token_budget" min:"0" max:"10000000"`
	IndexTokens  int        `yaml:"index_tokens" min:"0" max:"1000000"`
	SmallCatalog int        `yaml:"small_catalog" min:"0" max:"10000"`
	Pinned       []string   `yaml:"pinned"`
	OnNoMatch    string     `yaml:"on_no_match" oneof:"required everything out_of_scope"`
	Guidance     bool       `yaml:"guidance"`
	Synonyms     [][]string `yaml:"synonyms"`
	Cascade      Cascade    `yaml:"cascade"`
}

// Values of Routing.Strategy.
const (
	Fused         = "fused"
	StrictCascade = "cascade"
)

// Values of Routing.OnNoMatch.
const (
	SendRequired   = "required"
	SendEverything = "everything"
	OutOfScope     = "out_of_scope"
)

// Cascade tunes the strict cascade.
type Cascade struct {
	Candidates int     `yaml:"candidates" min:"1" max:"10000"`
	Top        int     `yaml:"top" min:"1" max:"10000"`
	Threshold  float64 `yaml:"threshold" min:"0" max:"1"`
}

// Embeddings says where vectors come from.
type Embeddings struct {
	Enabled   bool          `yaml:"enabled"`
	Model     string        `yaml:"model"`
	URL       string        `yaml:"url"`
	APIKeyEnv string        `yaml:"api_key_env"`
	Timeout   time.Duration `yaml:"timeout" min:"1ms" max:"10m"`
}

// Guard says what happens to calls that break their schema.
type Guard struct {
	ReportOnly bool   `yaml:"report_only"`
	Invented   string `yaml:"invented" oneof:"repair strip"`
	OnFailure  string `yaml:"on_failure" oneof:"reject pass"`
	History    string `yaml:"history" oneof:"count refuse"`
	// TextCalls makes real calls of those that a model writes as text.
	TextCalls bool `yaml:"text_calls"`
	// Undeclared are globs of the tools that an application runs without declaring them.
	Undeclared []string `yaml:"undeclared"`
}

// Values of the Guard settings.
const (
	Repair = "repair" // Invented
	Strip  = "strip"  // Invented
	Reject = "reject" // OnFailure
	Pass   = "pass"   // OnFailure
	Count  = "count"  // History
	Refuse = "refuse" // History
)

// Replies shapes what the client reads.
type Replies struct {
	Usage     string        `yaml:"usage" oneof:"last sum"`
	Heartbeat time.Duration `yaml:"heartbeat" min:"1ms" max:"1h"`
}

// Values of Replies.Usage.
const (
	LastInput = "last"
	SumInput  = "sum"
)

// Trace says where routing decisions are recorded.
type Trace struct {
	File     string `yaml:"file"`
	Text     bool   `yaml:"text"`
	MaxBytes Size   `yaml:"max_bytes" min:"64KiB" max:"1TiB"`
}

// Limits bound what one request, or all of them together, may take.
type Limits struct {
	BodyBytes       Size          `yaml:"body_bytes" min:"1KiB" max:"1GiB"`
	InFlightBytes   Size          `yaml:"in_flight_bytes" reload:"restart" min:"1KiB" max:"1TiB"`
	CacheBytes      Size          `yaml:"cache_bytes" reload:"restart" min:"1MiB" max:"1TiB"`
	HeldBytes       Size          `yaml:"held_bytes" min:"1KiB" max:"1GiB"`
	Tools           int           `yaml:"tools" min:"1" max:"1000000"`
	JSONDepth       int           `yaml:"json_depth" reload:"restart" min:"8" max:"10000"`
	Repairs         int           `yaml:"repairs" min:"0" max:"10"`
	Searches        int           `yaml:"searches" min:"0" max:"10"`
	UpstreamSilence time.Duration `yaml:"upstream_silence" reload:"restart" min:"1ms" max:"24h"`
	Drain           time.Duration `yaml:"drain" min:"0s" max:"24h"`
}

// Default returns the settings that hold when nothing is configured.
func Default() Config {
	return Config{
		Version:     Version,
		Listen:      "127.0.0.1:8484",
		AdminListen: "127.0.0.1:8485",
		Mode:        Enforce,
		LogLevel:    "info",
		Routing: Routing{
			Planner:      true,
			Learn:        true,
			Strategy:     Fused,
			IndexTokens:  4000,
			SmallCatalog: 12,
			OnNoMatch:    SendRequired,
			Cascade:      Cascade{Candidates: 20, Top: 5, Threshold: 0.45},
		},
		Embeddings: Embeddings{Enabled: true, Timeout: embed.DefaultTimeout},
		Guard:      Guard{Invented: Repair, OnFailure: Reject, History: Count, TextCalls: true},
		Replies:    Replies{Usage: LastInput, Heartbeat: 5 * time.Second},
		Trace:      Trace{MaxBytes: 100 << 20},
		Limits: Limits{
			BodyBytes:       64 << 20,
			InFlightBytes:   256 << 20,
			CacheBytes:      160 << 20,
			HeldBytes:       16 << 20,
			Tools:           10_000,
			JSONDepth:       512,
			Repairs:         2,
			Searches:        2,
			UpstreamSilence: 10 * time.Minute,
			Drain:           25 * time.Second,
		},
	}
}
