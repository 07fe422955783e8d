package catalog_test

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"toolsift/internal/catalog/catalogtest"
	"toolsift/internal/config"
	"toolsift/internal/policy"
	"toolsift/internal/profile"
	"toolsift/rewrite"
)

// BenchmarkARuleForEachTool measures the request that brings a list with one tool edited.
func BenchmarkARuleForEachTool(b *testing.B) {
	for _, size := range []int{500, 5000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			settings := config.Default()
			settings.Embeddings.Enabled = false
			var list strings.Builder
			var names []string
			for i := range size {
				names = append(names, fmt.Sprint("tool_", i))
				fmt.Fprintf(&list, `{"name":%q,"description":"Does job %d."},`, names[i], i)
				settings.Tools = append(settings.Tools, profile.Rule{Match: names[i], Traits: profile.Traits{Risk: profile.ConfirmRequired}})
			}
			tenant, _ := policy.New(policy.Config{Tenants: []policy.Tenant{{Name: "a", Allow: names, Deny: names[:size/10]}}}).Named("a")
			store := catalogtest.Open(b, settings, slog.New(slog.DiscardHandler))
			edits := 0
			request := func() {
				edits++
				toolset, err := rewrite.ReadTools(fmt.Sprintf(`[%s{"name":"edited","description":"%d"}]`, &list, edits))
				if err != nil {
					b.Fatal(err)
				}
				store.Of(toolset, tenant)
			}
			request()
			for b.Loop() {
				request()
			}
		})
	}
}
