package forecast

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// inspect visits every node of a package's files, tests aside.
func inspect(t *testing.T, dir string, visit func(ast.Node)) {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(dir, "*.go"))
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range slices.DeleteFunc(paths, func(path string) bool { return strings.HasSuffix(path, "_test.go") }) {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		for n := range ast.Preorder(file) {
			visit(n)
		}
	}
}

// An action with no case would be listed in a plan, but nothing that follows from it would be.
func TestEveryKindOfActionHasAnEffect(t *testing.T) {
	applied := map[string]bool{}
	inspect(t, ".", func(n ast.Node) {
		if f, ok := n.(*ast.FuncDecl); ok && strings.HasPrefix(f.Name.Name, "apply") {
			for n := range ast.Preorder(f) {
				if clause, ok := n.(*ast.CaseClause); ok {
					for _, kind := range clause.List {
						applied[types.ExprString(kind)] = true
					}
				}
			}
		}
	})
	// Each planner's actions embed one type, which seals its Action interface.
	for pkg, seal := range map[string]string{"member": "sealed", "balancer": "described"} {
		kinds := 0
		inspect(t, "../../"+pkg, func(n ast.Node) {
			declared, ok := n.(*ast.TypeSpec)
			if !ok {
				return
			}
			fields, ok := declared.Type.(*ast.StructType)
			if ok && slices.ContainsFunc(fields.Fields.List, func(f *ast.Field) bool { return f.Names == nil && types.ExprString(f.Type) == seal }) {
				if kinds++; !applied[pkg+"."+declared.Name.Name] {
					t.Errorf("a forecast does not know what %s.%s does: give it a case in applyMember or applyBalancer", pkg, declared.Name.Name)
				}
			}
		})
		if kinds == 0 {
			t.Errorf("no type of package %s embeds %s, so this test no longer finds its actions", pkg, seal)
		}
	}
}
