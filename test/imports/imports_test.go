// Package imports_test holds the layering of the packages.
package imports_test

import (
	"errors"
	"go/build"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/fairlead/fairlead/"

// layers says which of our packages each may import. It may also import
// whatever those may, and a subfolder with no row counts as its parent.
var layers = map[string][]string{
	// What the planners are written in.
	"pkg/names":     {},
	"pkg/resource":  {},
	"pkg/attribute": {},
	"pkg/steps":     {},
	"pkg/text":      {},
	"pkg/finding":   {"pkg/resource"},
	"pkg/spec":      {"pkg/attribute"},
	"events":        {"pkg/names"},

	// Decisions: a snapshot in, data out.
	"pkg/reach":       {"pkg/node"},
	"pkg/snapshot":    {"pkg/spec", "pkg/names", "pkg/resource", "pkg/steps"},
	"pkg/plan":        {"pkg/snapshot", "pkg/finding"},
	"pkg/roster":      {"pkg/plan"},
	"pkg/targets":     {"pkg/roster"},
	"pkg/etcd":        {"pkg/roster"},
	"pkg/node":        {"pkg/targets", "pkg/etcd"},
	"pkg/balancer":    {"pkg/reach"},
	"pkg/cli/doctor":  {"pkg/balancer", "pkg/cli/term"},
	"pkg/serving":     {"pkg/balancer"},
	"pkg/announce":    {"pkg/activity", "pkg/text"},
	"pkg/cli/history": {"pkg/announce"},
	"pkg/cli/adopt":   {"pkg/balancer"},
	"pkg/forecast":    {"pkg/balancer"},

	// Reads, writes and the loop.
	"pkg/activity":  {"pkg/serving", "events"},
	"pkg/awsclient": {"pkg/balancer", "events"},
	"pkg/store":     {"pkg/spec", "pkg/names", "pkg/finding"},
	"pkg/sweep":     {"pkg/plan"},
	"pkg/reconcile": {"events", "pkg/sweep", "pkg/awsclient", "pkg/store", "pkg/activity", "pkg/announce", "pkg/forecast"},
	"functions":     {"pkg/reconcile"},
	"infra":         {"events", "pkg/names"},

	// The command.
	"pkg/sim":          {"events"},
	"pkg/demo":         {"pkg/sim", "pkg/cli/roll"},
	"pkg/cli/follow":   {"pkg/reconcile", "pkg/cli/term"},
	"pkg/cli/roll":     {"pkg/cli/follow"},
	"pkg/cli/live":     {},
	"pkg/cli/logs":     {},
	"pkg/cli/probe":    {"pkg/cli/doctor"},
	"pkg/cli/selftest": {"pkg/reconcile", "pkg/cli/term", "pkg/cli/logs"},
	"pkg/cli/term":     {"pkg/text"},
	"pkg/cli":          {"pkg/demo", "pkg/cli/live", "pkg/cli/probe", "pkg/cli/adopt", "pkg/cli/follow", "pkg/cli/term", "pkg/cli/history", "pkg/cli/selftest"},
	".":                {"pkg/cli"},
}

// impure are the outside packages that code which only decides must do without.
var impure = []string{"github.com/aws/", "net/http", "os/", "log"}

// banned are prefixes of outside packages that a layer, and all that it imports, must do without.
var banned = map[string][]string{
	"functions":      {"github.com/aws/aws-cdk-go", "github.com/aws/jsii", "github.com/spf13", "testing"},
	".":              {"github.com/aws/aws-cdk-go", "github.com/aws/jsii"},
	"pkg/balancer":   impure,
	"pkg/cli/doctor": impure,
	"pkg/serving":    impure,
	"pkg/cli/adopt":  impure,
	"pkg/forecast":   impure,
	"pkg/sweep":      impure,
}

func layerOf(dir string) string {
	for _, ok := layers[dir]; !ok && strings.Contains(dir, "/"); _, ok = layers[dir] {
		dir = dir[:strings.LastIndex(dir, "/")]
	}
	return dir
}

func mayImport(from, to string) bool {
	return from == to || slices.ContainsFunc(layers[from], func(next string) bool { return mayImport(next, to) })
}

// imports reads what each package outside test/ imports, tests aside.
func imports(t *testing.T) map[string][]string {
	t.Helper()
	const root = "../.."
	found := map[string][]string{}
	err := fs.WalkDir(os.DirFS(root), ".", func(dir string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		if dir != "." && strings.HasPrefix(dir, ".") || slices.Contains([]string{"test", "testdata", "dist", "cdk.out"}, entry.Name()) {
			return fs.SkipDir
		}
		pkg, err := build.ImportDir(filepath.Join(root, dir), 0)
		if _, empty := errors.AsType[*build.NoGoError](err); empty || err == nil && len(pkg.GoFiles) == 0 {
			return nil
		}
		found[dir] = pkg.Imports
		return err
	})
	if err != nil || len(found["infra"]) == 0 {
		t.Fatalf("reading the packages: %v; found %v", err, found)
	}
	return found
}

func TestPackagesImportOnlyTheLayersBelow(t *testing.T) {
	for dir, paths := range imports(t) {
		if _, ok := layers[layerOf(dir)]; !ok {
			t.Errorf("%s is in no layer", dir)
		}
		for _, path := range paths {
			if ours, ok := strings.CutPrefix(path, module); ok && !mayImport(layerOf(dir), layerOf(ours)) {
				t.Errorf("%s imports %s", dir, ours)
			}
		}
	}
}

func TestFunctionsStaySmallAndPlannersPure(t *testing.T) {
	for _, layer := range []string{"infra", "pkg/cli", "pkg/sim", "pkg/demo", "pkg/cli/term", "pkg/cli/logs"} {
		if mayImport("functions", layer) {
			t.Errorf("a function may link %s", layer)
		}
	}
	for dir, paths := range imports(t) {
		for top, prefixes := range banned {
			for _, path := range paths {
				if mayImport(top, layerOf(dir)) && slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(path, prefix) }) {
					t.Errorf("%s imports %s, which %s must not link", dir, path, top)
				}
			}
		}
	}
}
