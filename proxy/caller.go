package proxy

import (
	"crypto/sha256"
	"errors"
	"net/http"
	"strings"

	"toolsift/internal/policy"
)

var errTwoTenants = errors.New("the request has the keys of two tenants")

// caller is who sent a request.
type caller struct {
	tenant *policy.Tenant
	// id is the tenant's name or, for a caller who is no tenant, a digest of its
	// credentials. Nothing is learnt across ids.
	id string
}

func (c caller) tenantName() string {
	if c.tenant == nil {
		return ""
	}
	return c.tenant.Name
}

// identify returns the sender of a request with these headers. Which key the
// upstream reads is not known, so a tenant's key counts whatever stands beside it.
func identify(p *policy.Policy, header http.Header) (caller, error) {
	keys := credentials(header)
	keyless, err := p.Identify("", header.Get)
	tenant := keyless
	for _, key := range keys {
		owner, _ := p.Identify(key, header.Get)
		if owner == keyless {
			continue
		}
		if tenant != keyless && tenant != owner {
			return caller{}, errTwoTenants
		}
		tenant, err = owner, nil
	}
	if err != nil {
		return caller{}, err
	}
	if !p.IsDefault(tenant) {
		return caller{tenant, tenant.Name}, nil
	}
	// Callers who share the default tenant are still strangers to each other.
	digest := sha256.Sum256([]byte(strings.Join(append(keys, header.Get(p.Header())), "\n")))
	return caller{tenant, string(digest[:])}, nil
}

// credentials returns the client's bare API keys, wherever its SDK puts them.
func credentials(header http.Header) []string {
	var keys []string
	for _, name := range []string{"Authorization", "X-Api-Key", "Api-Key", "X-Goog-Api-Key"} {
		for _, key := range header[name] {
			if scheme, token, ok := strings.Cut(key, " "); ok && strings.EqualFold(scheme, "Bearer") {
				key = strings.TrimSpace(token)
			}
			keys = append(keys, key)
		}
	}
	return keys
}
