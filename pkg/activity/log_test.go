package activity

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/plan"
	"github.com/fairlead/fairlead/pkg/resource"
)

func TestTheLogKeepsItsReleasedFields(t *testing.T) {
	prod := Cluster{Name: "prod", SpecVersion: 2}
	register := plan.Change{Verb: "register", Resource: resource.TargetGroup.Named("api"), New: "i-1:6443"}
	for _, c := range []struct {
		record Record
		want   string
	}{
		{Action{Cluster: prod, Change: register, Result: Done},
			`{"level":"INFO","msg":"action","cluster":"prod","specVersion":2,"action":"register","resource":"target-group/api","old":"","new":"i-1:6443","result":"done"}`},
		{Action{Cluster: prod, Change: register, Result: Failed, Error: "no"},
			`{"level":"WARN","msg":"action","cluster":"prod","specVersion":2,"action":"register","resource":"target-group/api","old":"","new":"i-1:6443","result":"failed","error":"no"}`},
		{Finding{prod, finding.New(finding.NameTaken, resource.Parse("balancer/api"), "why").WithRemedy("how")},
			`{"level":"ERROR","msg":"finding","cluster":"prod","specVersion":2,"code":"name-taken","severity":"critical","resource":"balancer/api","cause":"why","remedy":"how"}`},
		{SpecAccepted{prod, resource.Parameter.Named("/fairlead/clusters/prod")},
			`{"level":"INFO","msg":"spec accepted","cluster":"prod","specVersion":2,"resource":"parameter/fairlead/clusters/prod"}`},
	} {
		var out strings.Builder
		withoutTime := func(_ []string, a slog.Attr) slog.Attr {
			if a.Key == slog.TimeKey {
				return slog.Attr{}
			}
			return a
		}
		Log(slog.New(slog.NewJSONHandler(&out, &slog.HandlerOptions{ReplaceAttr: withoutTime}))).Record(c.record)
		if got := strings.TrimSpace(out.String()); got != c.want {
			t.Errorf("got  %s\nwant %s", got, c.want)
		}
	}
}
