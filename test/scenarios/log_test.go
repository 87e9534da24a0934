package scenarios

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/rig"
)

func TestEachActionAndFindingIsALineWithItsClusterResourceAndSpecVersion(t *testing.T) {
	nodeStory(t, 1, 2, func(r *rig.Rig, nodes []string) {
		r.Put(strings.Replace(rig.Minimal, "[cp]", "[cp, \"odd \\\"name\\\"\"]", 1))
		r.Finding(finding.SelectorEmpty)
		start := time.Now()
		r.Replace(nodes[0])
		awaitSettled(r)
		r.Converge()
		lines := map[string]int{}
		for _, l := range r.Log() {
			if l.Time.Before(start) || l.Msg != "action" && l.Msg != "finding" {
				continue
			}
			lines[l.Action+string(l.Code)]++
			if l.Cluster != rig.Cluster || l.Resource == "" || l.SpecVersion != 2 || strings.Count(l.Raw, "\n") != 1 || l.Msg == "finding" && (l.Cause == "" || l.Remedy == "") {
				r.T.Errorf("incomplete: %s", l.Raw)
			}
		}
		for verb, operation := range map[string]string{"register": "RegisterTargets", "deregister": "DeregisterTargets", "release": "CompleteLifecycleAction"} {
			if calls := len(callsSince(r, start, operation)); calls == 0 || lines[verb] != calls {
				r.T.Errorf("%d lines for %d calls of %s", lines[verb], calls, operation)
			}
		}
		if lines[string(finding.SelectorEmpty)] == 0 {
			r.T.Error("the finding was not logged")
		}
	})
}

// sweepMetrics reads the latest sweep's metrics as CloudWatch would: by the names that the line itself declares.
func sweepMetrics(r *rig.Rig) map[string]float64 {
	r.T.Helper()
	lines := slices.DeleteFunc(r.Log(), func(l rig.Line) bool { return !strings.Contains(l.Raw, `"_aws"`) })
	raw := []byte(lines[len(lines)-1].Raw)
	var fields map[string]json.RawMessage
	var header struct {
		Timestamp         int64
		CloudWatchMetrics []struct {
			Namespace  string
			Dimensions [][]string
			Metrics    []struct{ Name string }
		}
	}
	r.Check(json.Unmarshal(raw, &fields))
	r.Check(json.Unmarshal(fields["_aws"], &header))
	declared := header.CloudWatchMetrics[0]
	if time.Since(time.UnixMilli(header.Timestamp)) > 2*time.Minute || declared.Namespace != "Fairlead" || string(fields[declared.Dimensions[0][0]]) != `"fairlead"` {
		r.T.Errorf("the header is wrong: %s", raw)
	}
	values := map[string]float64{}
	for _, m := range declared.Metrics {
		var value float64
		r.Check(json.Unmarshal(fields[m.Name], &value))
		values[m.Name] = value
	}
	return values
}

func TestASweepsMetricsShowAClusterThatHasLostItsHealth(t *testing.T) {
	nodeStory(t, 2, 2, func(r *rig.Rig, nodes []string) {
		for _, down := range []float64{0, 1, 0} {
			for _, id := range nodes {
				r.SetNode(id, func(n *sim.Node) { n.Sick = down == 1 })
			}
			time.Sleep(3 * time.Minute)
			want := map[string]float64{"Sweeps": 1, "CriticalFindings": down, "ClustersWithoutHealthyTarget": down}
			if got := sweepMetrics(r); !maps.Equal(got, want) {
				r.T.Errorf("the metrics are %v; want %v", got, want)
			}
		}
	})
}
