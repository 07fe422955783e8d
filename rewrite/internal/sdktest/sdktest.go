// Package sdktest holds a protocol to the types that its vendor's Go SDK knows.
package sdktest

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// UnionTypes returns the type names that a union in one of the official Go SDKs
// can hold, which are the cases of its AsAny method.
func UnionTypes(t *testing.T, module, file, union string) (kinds []string) {
	t.Helper()
	dir, err := exec.CommandContext(t.Context(), "go", "list", "-m", "-f", "{{.Dir}}", module).Output()
	if err != nil {
		t.Fatal(err)
	}
	source, err := parser.ParseFile(token.NewFileSet(), filepath.Join(strings.TrimSpace(string(dir)), file), nil, parser.SkipObjectResolution)
	if err != nil {
		t.Fatal(err)
	}
	for _, declaration := range source.Decls {
		method, ok := declaration.(*ast.FuncDecl)
		if !ok || method.Name.Name != "AsAny" || method.Recv.List[0].Type.(*ast.Ident).Name != union {
			continue
		}
		for node := range ast.Preorder(method.Body) {
			if literal, ok := node.(*ast.BasicLit); ok {
				kinds = append(kinds, strings.Trim(literal.Value, `"`))
			}
		}
	}
	if len(kinds) < 2 {
		t.Fatalf("%s of %s has no union %s any more", file, module, union)
	}
	return kinds
}
