package upgrade_test

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/rig"
)

// leeway is how much sooner or later than the release today's code may make a write: two sweeps.
// A drain or a hold that started again, or was cut short, would be further off.
const leeway = 2 * time.Minute

func TestWhatAReleaseLeftCarriesOn(t *testing.T) {
	files, err := filepath.Glob("testdata/*/*")
	if err != nil || len(files) == 0 {
		t.Fatalf("no captures: %v", err)
	}
	for _, file := range files {
		c, err := readCapture(file)
		if err != nil || len(c.Upgrades) == 0 {
			t.Fatalf("%s has no upgrade: %v", file, err)
		}
		name, _, _ := strings.Cut(strings.TrimPrefix(file, "testdata/"), ".")
		story := filepath.Base(name)
		for _, u := range c.Upgrades {
			t.Run(name+"/"+u.Stage, func(t *testing.T) {
				t.Parallel()
				rig.Run(t, seed, func(r *rig.Rig) {
					r.Stack.Stop()
					setUp(r, story)
					replay(r, c, u)
					r.Stack.Start()
					if etcdStories[story] != nil {
						finishesTheRoll(r, story, c, u)
					} else {
						doesWhatTheReleaseDid(r, story, c, u)
					}
				}, wholeDrains)
			})
		}
	}
}

func doesWhatTheReleaseDid(r *rig.Rig, story string, c capture, u upgrade) {
	name := "api.example.com"
	if story == "format-2" || story == "no-steps-line" {
		name = r.Endpoint("api")
	}
	client := r.Connect(sim.Client{Name: name, Every: 2 * time.Second})
	time.Sleep(time.Until(epoch.Add(c.End)))
	sameWrites(r, changes(c.Writes, u.At), changes(writes(r, u.At), u.At))
	convergesUnpaged(r)
	switch story {
	case "format-2":
		// Only the ledger says that these tags are Fairlead's to remove.
		r.Boot(regexp.MustCompile(`(?m)^tags: .*\n`).ReplaceAllString(r.Parameters(specName)[specName], ""))
		if tags := r.Live("api").Tags; len(tags) > 10 {
			r.T.Errorf("the tags in the compressed ledger were forgotten: %v", tags)
		}
	case "no-steps-line":
		// The release would have lost the quorum here.
		r.Roll(sim.TerminateFirst)
		awaitEtcdWhole(r)
	default:
		r.Roll(sim.LaunchFirst)
	}
	r.Unbroken(client)
}

var specName = names.Default.Parameter(names.Specs, rig.Cluster)

func convergesUnpaged(r *rig.Rig) {
	status := r.Converge()
	if slices.ContainsFunc(status.Findings, func(f finding.Finding) bool { return f.Severity == finding.Critical }) {
		r.T.Errorf("after the upgrade: %v", status.Findings)
	}
}

// changes gives the writes from a time on. It leaves out Fairlead's own parameters, node steps and heartbeats.
func changes(all []write, from time.Duration) []write {
	return slices.DeleteFunc(slices.Clone(all), func(w write) bool {
		return w.At < from || strings.HasPrefix(w.Operation, "ssm:") || strings.HasSuffix(w.Operation, "Heartbeat")
	})
}

// sameWrites fails unless today's code has done just what the release went on to do, at about the same time.
func sameWrites(r *rig.Rig, release, today []write) {
	for _, w := range today {
		at := slices.IndexFunc(release, func(old write) bool { return old.Operation == w.Operation && string(old.Input) == string(w.Input) })
		if at < 0 {
			r.T.Errorf("the upgrade caused %s at %s: %s", w.Operation, w.At, w.Input)
			continue
		}
		if (w.At - release[at].At).Abs() > leeway {
			r.T.Errorf("%s came at %s, and under the release at %s", w.Operation, w.At, release[at].At)
		}
		release = slices.Delete(release, at, at+1)
	}
	for _, w := range release {
		r.T.Errorf("the release went on to %s at %s, and today's code does not: %s", w.Operation, w.At, w.Input)
	}
}
