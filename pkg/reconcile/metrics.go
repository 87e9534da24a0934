package reconcile

import (
	"slices"
	"time"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/names"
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
func (s *sweep) logMetrics() {
	critical, unserved := 0, 0
	for cluster, status := range s.statuses {
		critical += len(s.behind[cluster])
		if status.Served {
			critical += status.criticalFindings()
		}
		// While many clusters roll, their whole checks wait. A status is not stale if a look at the nodes has since seen them serve.
		if served := s.schedule.Looks[cluster].Served; served.After(status.Checked) {
			status.Checked = served
		}
		if status.alarming(time.Now(), s.staleAfter) {
			unserved++
		}
	}
	header := embedded{Timestamp: time.Now().UnixMilli(), CloudWatchMetrics: []directive{{
		Namespace: names.MetricNamespace, Dimensions: [][]string{{names.MetricDimension}},
		Metrics: []metric{{names.MetricSweeps, "Count"}, {names.MetricCritical, "Count"}, {names.MetricUnserved, "Count"}},
	}}}
	s.log.Info("sweep", "_aws", header, names.MetricDimension, s.deployment, "clusters", len(s.statuses),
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
