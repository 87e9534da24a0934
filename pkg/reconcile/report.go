package reconcile

import (
	"errors"
	"strings"

	"github.com/fairlead/fairlead/pkg/activity"
	"github.com/fairlead/fairlead/pkg/awsclient"
	"github.com/fairlead/fairlead/pkg/balancer"
	"github.com/fairlead/fairlead/pkg/etcd"
	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/plan"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/spec"
)

// subject is the cluster as the pass's records name it.
func (p *pass) subject() activity.Cluster {
	return activity.Cluster{Name: p.Name, SpecVersion: p.spec.revision.Version}
}

func actionRecord(cluster activity.Cluster, a activity.Planned, err error) activity.Action {
	record := activity.Action{Cluster: cluster, Change: a.Change(), Planned: a, Result: activity.Done}
	switch {
	case errors.Is(err, awsclient.ErrNotPending):
		record.Result = activity.AlreadyDone
	case err != nil:
		record.Result, record.Error = activity.Failed, awsclient.Explain(err)
	}
	return record
}

// report records each finding once a pass.
func (p *pass) report(findings ...finding.Finding) {
	for _, f := range findings {
		if !p.reported[f] {
			p.reported[f] = true
			p.recorder.Record(activity.Finding{Cluster: p.subject(), Finding: f})
		}
	}
}

func (p *pass) storeFailed(id resource.ID, err error) {
	p.storeFailures = append(p.storeFailures, failure(finding.WriteFailed, id, "", err))
}

func failure(code finding.Code, id resource.ID, doing string, err error) finding.Finding {
	if awsclient.Denied(err) {
		code = finding.AccessDenied
	}
	return finding.New(code, id, "%s%s", doing, awsclient.Explain(err))
}

func readFinding(id resource.ID, err error) finding.Finding {
	return failure(finding.ReadFailed, id, "", err)
}

func failedRead(read awsclient.Failure) finding.Finding {
	f := readFinding(read.Resource, read.Err)
	if record := read.Resource; record.Kind == resource.Record && f.Code == finding.AccessDenied {
		return f.WithRemedy("deploy the stack with the record in the HostedZones prop (-c hostedZones=ZONE_ID:%s), with a role if the zone is in another account; if it has that already, %s", record.Name, f.Remedy)
	}
	return f
}

func readFindings(failures []awsclient.Failure) (findings []finding.Finding) {
	for _, f := range failures {
		if !awsclient.Gone(f.Err) { // the next look will not ask for it
			findings = append(findings, failedRead(f))
		}
	}
	return findings
}

func tableFinding(cluster names.Cluster, err error) finding.Finding {
	return finding.New(finding.TableUnreachable, resource.Table.Named(cluster.Deployment.Table()), "%s", awsclient.Explain(err))
}

// writeFindings reports the actions that failed and are still wanted.
func writeFindings[A activity.Planned](p *pass, actions []A) (findings []finding.Finding) {
	for _, a := range actions {
		if err := p.tried[a.Change()]; err != nil {
			f := failure(finding.WriteFailed, a.Change().Resource, a.Change().String()+": ", err)
			if prop := neededProp(a); prop != "" && f.Code == finding.AccessDenied {
				f = f.WithRemedy("deploy the stack with %s; if it has that already, %s", prop, f.Remedy)
			}
			findings = append(findings, f)
		}
	}
	return findings
}

// memberWriteFindings tells a step that may not be sent from other failures. At rest that is only a warning: see etcd.NotGranted.
func (p *pass) memberWriteFindings(l memberLook) (findings []finding.Finding) {
	for _, a := range l.plan.Actions {
		if p.stepRefused(a) {
			findings = append(findings, etcd.NotGranted(l.plan.Roster.Input))
		} else {
			findings = append(findings, writeFindings(p, []plan.Action{a})...)
		}
	}
	return findings
}

func (p *pass) stepRefused(a activity.Planned) bool {
	_, isStep := a.(plan.RunStep)
	return isStep && awsclient.NotGranted(p.tried[a.Change()])
}

// neededProp is the construct prop without which the role may not carry out an action.
func neededProp(action activity.Planned) string {
	switch a := action.(type) {
	case balancer.CreateBalancer:
		if a.Scheme == spec.InternetFacing {
			return "the InternetFacing prop (-c internetFacing=true)"
		}
	case balancer.ChangeRecords:
		var grants []string
		for _, edit := range a.Edits {
			grants = append(grants, a.ZoneID+":"+edit.Name)
		}
		return "the record in the HostedZones prop (-c hostedZones=" + strings.Join(grants, ",") + ")"
	}
	return ""
}
