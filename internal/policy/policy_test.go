package policy

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"testing"

	"toolsift/internal/profile"
)

func TestIdentify(t *testing.T) {
	tenants := []Tenant{{Name: "keyed", KeySHA256: []string{fmt.Sprintf("%X", sha256.Sum256([]byte("key")))}}, {Name: "Named"}, {Name: "guest"}}
	for _, tc := range []struct{ trusted, unknown, key, header, want string }{
		{"X-Tenant", "reject", "key", "", "keyed"},
		{"X-Tenant", "reject", "key", " named ", "Named"},
		{"X-Tenant", "reject", "key", "nobody", ""},
		{"X-Tenant", "reject", "", "", ""},
		{"X-Tenant", "Guest", "other", "", "guest"},
		{"", "guest", "other", "keyed", "guest"},
	} {
		got, err := New(Config{TenantHeader: tc.trusted, Unknown: tc.unknown, Tenants: tenants}).Identify(tc.key, http.Header{"X-Tenant": {tc.header}}.Get)
		if tc.want == "" && !errors.Is(err, ErrUnknownCaller) || tc.want != "" && (err != nil || got.Name != tc.want) {
			t.Errorf("%+v: got %+v, %v", tc, got, err)
		}
	}
}

func TestWithoutTenantsOnlyScopedToolsAreForbidden(t *testing.T) {
	anyone, err := New(Config{}).Identify("", nil)
	if err != nil || !anyone.Permits("", "a", profile.Profile{Risk: profile.ConfirmRequired}) || anyone.Permits("", "a", profile.Profile{Scope: []string{"ops"}}) {
		t.Errorf("got %+v, %v", anyone, err)
	}
}

func TestPermits(t *testing.T) {
	for name, tc := range map[string]struct {
		tenant  Tenant
		profile profile.Profile
		want    bool
	}{
		"allowed":           {tenant: Tenant{Allow: []string{"crm__*"}}, want: true},
		"not allowed":       {tenant: Tenant{Allow: []string{"get_*"}}},
		"nothing allowed":   {tenant: Tenant{Allow: []string{}}},
		"deny beats allow":  {tenant: Tenant{Allow: []string{"*"}, Deny: []string{"DELETE_*"}}},
		"at the risk limit": {Tenant{MaxRisk: profile.Write}, profile.Profile{Risk: profile.Write}, true},
		"too risky":         {Tenant{MaxRisk: profile.Write}, profile.Profile{Risk: profile.ConfirmRequired}, false},
		"undeclared risk":   {tenant: Tenant{MaxRisk: profile.ReadOnly}},
		"undeclared writes": {tenant: Tenant{MaxRisk: profile.Write}, want: true},
		"in scope":          {Tenant{Name: "ops"}, profile.Profile{Scope: []string{"OPS"}}, true},
		"scope beats allow": {Tenant{Name: "dev", Allow: []string{"*"}}, profile.Profile{Scope: []string{"ops"}}, false},
	} {
		if got := tc.tenant.Permits("crm", "delete_user", tc.profile); got != tc.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
