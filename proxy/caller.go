package proxy

import (
	"crypto/sha256"
	"errors"
	"strings"

	"toolsift/internal/policy"
)

var errTwoTenants = errors.New("the request has the keys of two tenants")

// credentials returns the client's bare API keys, wherever its SDK puts them.
func (v *visit) credentials() []string {
	var keys []string
	for _, name := range []string{"Authorization", "X-Api-Key", "Api-Key", "X-Goog-Api-Key"} {
		for _, key := range v.header[name] {
			if scheme, token, ok := strings.Cut(key, " "); ok && strings.EqualFold(scheme, "Bearer") {
				key = strings.TrimSpace(token)
			}
			keys = append(keys, key)
		}
	}
	return keys
}

// identify returns the caller's tenant. Which key the upstream reads is not
// known, so a tenant's key counts whatever stands beside it.
func (v *visit) identify() (*policy.Tenant, error) {
	stranger, err := v.policy.Identify("", v.header.Get)
	tenant := stranger
	for _, key := range v.credentials() {
		switch owner, _ := v.policy.Identify(key, v.header.Get); {
		case owner == stranger:
		case tenant != stranger && tenant != owner:
			return nil, errTwoTenants
		default:
			tenant, err = owner, nil
		}
	}
	if err == nil {
		v.report.Tenant = tenant.Name
	}
	return tenant, err
}

// caller names whose traffic this is, so that nothing is learnt across callers.
func (v *visit) caller() string {
	// Those whom the operator's default lumps into one tenant are still strangers.
	if tenant := v.report.Tenant; tenant != "" && !strings.EqualFold(tenant, v.settings.Policy.Unknown) {
		return tenant
	}
	digest := sha256.Sum256([]byte(strings.Join(append(v.credentials(), v.header.Get(v.policy.Header())), "\n")))
	return string(digest[:])
}
