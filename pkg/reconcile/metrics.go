package reconcile

import (
	"slices"
	"time"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/sweep"
)

// These are CloudWatch's embedded metric format.
type (
	embedded struct {
		Timestamp         int64
		CloudWatchMetrics []directive
	}
	directive struct {
		Namespace  string
		Dimensions [][]string
		Metrics    []metric
	}
	metric struct{ Name, Unit string }
)

// logMetrics writes three metrics for the whole deployment, so that their cost does not grow with the clusters.
func (w *sweepWork) logMetrics(memory sweep.Memory, staleAfter time.Duration) {
	critical, unserved := 0, 0
	for name, c := range w.clusters {
		status := c.status
		if status.Served {
			critical += status.criticalFindings() + len(c.behind)
		}
		// While many clusters roll, their whole checks wait. A status is not stale if a look at the nodes has since seen them serve.
		if served := memory.Looks[name].Served; served.After(status.Checked) {
			status.Checked = served
		}
		if status.alarming(time.Now(), staleAfter) {
			unserved++
		}
	}
	header := embedded{Timestamp: time.Now().UnixMilli(), CloudWatchMetrics: []directive{{
		Namespace: names.MetricNamespace, Dimensions: [][]string{{names.MetricDimension}},
		Metrics: []metric{{names.MetricSweeps, "Count"}, {names.MetricCritical, "Count"}, {names.MetricUnserved, "Count"}},
	}}}
	w.log.Info("sweep", "_aws", header, names.MetricDimension, w.deployment, "clusters", len(w.clusters),
		names.MetricSweeps, 1, names.MetricCritical, critical, names.MetricUnserved, unserved)
}

// criticalFindings leaves out falling-behind: a status may be much older than the sweep, which knows whether its hooks are still late.
func (s statusItem) criticalFindings() (count int) {
	for _, f := range s.Findings {
		if f.Severity == finding.Critical && f.Code != finding.FallingBehind {
			count++
		}
	}
	return count
}

// outages are the findings which say that clients may have nothing to reach.
func outages(findings []finding.Finding) []finding.Finding {
	return slices.DeleteFunc(slices.Clone(findings), func(f finding.Finding) bool {
		return f.Severity != finding.Critical || f.Code != finding.NoHealthyTarget && f.Code != finding.BalancerVanished
	})
}
