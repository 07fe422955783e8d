package proxy

import (
	"crypto/sha256"
	"errors"
	"net/http"
	"net/url"
	"slices"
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
	// group is what id would be without the keys in unusual places, if there are any.
	group string
}

func (c caller) tenantName() string {
	if c.tenant == nil {
		return ""
	}
	return c.tenant.Name
}

// identify returns the sender of a request with these headers and this query. Which
// key the upstream reads is not known, so a tenant's key counts whatever stands beside it.
func identify(p *policy.Policy, header http.Header, query string) (caller, error) {
	parameters, _ := url.ParseQuery(query) // It returns those that are well-formed.
	keys, others := usualKeys(header, parameters), otherKeys(header, parameters, p.Header())
	keyless, err := p.Identify("", header.Get)
	tenant := keyless
	for _, key := range slices.Concat(keys, others) {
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
		return caller{tenant: tenant, id: tenant.Name}, nil
	}
	// Callers who share the default tenant are still strangers to each other.
	id := digest(append(keys, header.Get(p.Header())))
	if len(others) == 0 {
		return caller{tenant: tenant, id: id}, nil
	}
	return caller{tenant: tenant, id: digest(append(others, id)), group: id}, nil
}

// CallerWithKey returns the id under which state is kept for a caller who is no
// tenant, and who sends this API key and no other. The key may be empty.
func CallerWithKey(key string) string {
	header := http.Header{}
	if key != "" {
		header.Set("Authorization", key)
	}
	c, _ := identify(policy.New(policy.Config{}), header, "") // Without tenants nobody is refused.
	return c.id
}

func digest(texts []string) string {
	sum := sha256.Sum256([]byte(strings.Join(texts, "\n")))
	return string(sum[:])
}
