package policy

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"toolsift/internal/profile"
	"toolsift/internal/text/glob"
)

// Config is the `policy` section of the config.
type Config struct {
	TenantHeader string   `yaml:"tenant_header"`
	Unknown      string   `yaml:"unknown"` // a tenant's name, or "reject"
	Tenants      []Tenant `yaml:"tenants"`
	Question     Wording  `yaml:"question"`
	// UncheckedRoutes are globs of the paths that may pass although toolsift cannot read them.
	UncheckedRoutes []string `yaml:"unchecked_routes"`
}

const reject = "reject"

var (
	headerName = regexp.MustCompile(`^[\w.-]*$`)
	tenantName = regexp.MustCompile(`^[\pL\pN_.@-]{1,64}$`)
	routeGlob  = regexp.MustCompile(`^[/*][\pL\pN/*_.:@~-]*$`)
)

// Validate reports what would leave a caller's rights in doubt.
func (c Config) Validate() error {
	if !headerName.MatchString(c.TenantHeader) {
		return fmt.Errorf("tenant_header: %q is not a header name", c.TenantHeader)
	}
	if err := c.Question.check(); err != nil {
		return fmt.Errorf("question: %w", err)
	}
	for _, route := range c.UncheckedRoutes {
		if !routeGlob.MatchString(route) {
			return fmt.Errorf("unchecked_routes: %q is not a path such as /v1/batches*, in which only * is special", route)
		}
	}
	if len(c.Tenants) == 0 {
		if c.Unknown != "" || c.TenantHeader != "" {
			return errors.New("unknown and tenant_header need at least one entry in tenants")
		}
		return nil
	}
	choices := []string{reject}
	owners := map[keyHash]string{}
	for _, t := range c.Tenants {
		if slices.Contains(choices, strings.ToLower(t.Name)) {
			return fmt.Errorf("tenants: the name %q is already taken", t.Name)
		}
		choices = append(choices, strings.ToLower(t.Name))
		if len(t.KeySHA256) == 0 && c.TenantHeader == "" && !strings.EqualFold(t.Name, c.Unknown) {
			return fmt.Errorf("tenants: no caller can be %q: give it a key_sha256, or set tenant_header", t.Name)
		}
		for _, text := range t.KeySHA256 {
			hash, _ := parseHash(text) // Tenant.Validate reports a malformed one
			if owner, taken := owners[hash]; taken && owner != t.Name {
				return fmt.Errorf("tenants: %q and %q have the same key", owner, t.Name)
			}
			owners[hash] = t.Name
		}
	}
	if !slices.Contains(choices, strings.ToLower(c.Unknown)) {
		return fmt.Errorf("unknown must say what a caller who is no tenant gets: one of %s", strings.Join(choices, ", "))
	}
	return nil
}

// Tenant is a group of callers with the same rights.
type Tenant struct {
	Name      string       `yaml:"name"` // empty for the anonymous tenant
	KeySHA256 []string     `yaml:"key_sha256"`
	Allow     []string     `yaml:"allow"` // nil allows every tool, empty allows none
	Deny      []string     `yaml:"deny"`
	MaxRisk   profile.Risk `yaml:"max_risk"`
	// ConfirmsItself is set for an application that asks its users before it runs a risky call.
	ConfirmsItself bool `yaml:"confirms_itself"`

	allowIndex, denyIndex *glob.Index // They only save time, and may be nil.
}

// Validate reports what makes the tenant unusable.
func (t Tenant) Validate() error {
	if !tenantName.MatchString(t.Name) {
		return fmt.Errorf("name: %q is not 1 to 64 letters, digits or _.@-", t.Name)
	}
	for i, text := range t.KeySHA256 {
		if _, err := parseHash(text); err != nil {
			return fmt.Errorf("key_sha256: item %d %w", i+1, err)
		}
	}
	return glob.Check(slices.Concat(t.Allow, t.Deny)...)
}

type keyHash = [sha256.Size]byte

// parseHash does not quote text in its errors, since it may be the key itself.
func parseHash(text string) (keyHash, error) {
	hash, err := hex.DecodeString(text)
	switch {
	case err != nil || len(hash) != sha256.Size:
		return keyHash{}, errors.New(`is not 64 hex digits; make it with: printf %s "$KEY" | sha256sum`)
	case keyHash(hash) == sha256.Sum256(nil):
		return keyHash{}, errors.New("is the hash of an empty key")
	}
	return keyHash(hash), nil
}
