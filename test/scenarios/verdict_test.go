package scenarios

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	r53types "github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	ssmtypes "github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/reconcile"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/pkg/store"
	"github.com/fairlead/fairlead/test/rig"
)

func outageAlarm(r *rig.Rig, since time.Time) time.Time {
	return firstAlarm(r, since, names.MetricUnserved)
}

// firstAlarm is when a metric's alarm first went off after a time, which takes two sweeps in a row. It is zero if it has not.
func firstAlarm(r *rig.Rig, since time.Time, metric string) time.Time {
	inARow := 0
	for _, l := range r.Log() {
		if l.Msg != "sweep" || l.Time.Before(since) {
			continue
		}
		var fields map[string]json.RawMessage
		r.Check(json.Unmarshal([]byte(l.Raw), &fields))
		if inARow++; string(fields[metric]) == "0" {
			inARow = 0
		} else if inARow == 2 {
			return l.Time
		}
	}
	return time.Time{}
}

// loggedVerdicts lists the changes of verdict since a time.
func loggedVerdicts(r *rig.Rig, since time.Time) (verdicts []string) {
	for _, l := range r.Log() {
		if l.Msg == "verdict" && !l.Time.Before(since) {
			verdicts = append(verdicts, l.New)
		}
	}
	return verdicts
}

func (e *editor) awaitVerdict(want string) reconcile.Status {
	e.T.Helper()
	return e.Until(20*time.Minute, "verdict "+want, func(s reconcile.Status) bool { return string(s.Verdict) == want })
}

func (e *editor) deleteParameter(folder names.Folder) {
	rig.Must(e.SSM.DeleteParameter(e.T.Context(), &ssm.DeleteParameterInput{Name: new(names.Default.Parameter(folder, rig.Cluster))}))
}

func (e *editor) refuse(operation, code string) {
	e.Intercept(func(c sim.Call) sim.Fault {
		if c.Operation == operation {
			return sim.Fault{Err: sim.Refusal(code, "refused")}
		}
		return sim.Fault{}
	})
}

func (e *editor) overwriteRecord() {
	e.changeRecord("UPSERT", r53types.ResourceRecordSet{
		Name: new("api.example.com"), Type: "A", TTL: new(int64(60)), ResourceRecords: []r53types.ResourceRecord{{Value: new("192.0.2.1")}},
	})
}

// rollBackTheFunctions leaves what a later release would have: an accepted spec with a field that this one lacks.
func (e *editor) rollBackTheFunctions() {
	for _, folder := range []names.Folder{names.Accepted, names.Specs} {
		rig.Must(e.SSM.PutParameter(e.T.Context(), &ssm.PutParameterInput{
			Name: new(names.Default.Parameter(folder, rig.Cluster)), Value: new(rig.Minimal + "fieldOfALaterRelease: true\n"),
			Type: ssmtypes.ParameterTypeString, Overwrite: new(true),
		}))
	}
}

func (e *editor) deleteBothSpecs() {
	e.deleteParameter(names.Accepted)
	e.deleteParameter(names.Specs)
}

// Neither case can lean on what the table held before the outage.
func TestAnOutagePages(t *testing.T) {
	for name, outage := range map[string]struct {
		begin           func(*editor)
		verdict, reason string
	}{
		"the group is force-deleted": {func(e *editor) { e.DeleteGroup(rig.Group) }, "down", "no healthy target"},
		"the balancer is deleted and the quota refuses another": {func(e *editor) {
			e.refuse("CreateLoadBalancer", "TooManyLoadBalancers")
			e.deleteBalancer()
		}, "down", "not one of the cluster's balancers"},
		"the listener is deleted and cannot be made again": {func(e *editor) {
			e.refuse("CreateListener", "TooManyListeners")
			rig.Must(e.ELB.DeleteListener(e.T.Context(), &elb.DeleteListenerInput{ListenerArn: new(e.listener(6443).ARN)}))
		}, "down", "no listener"},
		"the port is closed and cannot be opened again": {func(e *editor) {
			e.refuse("AuthorizeSecurityGroupIngress", "RulesPerSecurityGroupLimitExceeded")
			group := e.firewall(e.api().SecurityGroups[0])
			for _, rule := range group.Ingress {
				if rule.From == 6443 {
					e.setRule(false, group.ID, 6443, rule.Peer)
				}
			}
		}, "down", "admit nobody"},
		"the hosted zone is gone": {func(e *editor) {
			e.refuse("ListResourceRecordSets", "NoSuchHostedZone")
			e.refuse("ChangeResourceRecordSets", "NoSuchHostedZone")
		}, "down", "record/api.example.com does not exist"},
		"the record is overwritten":     {(*editor).overwriteRecord, "down", "record/api.example.com leads to"},
		"the functions are rolled back": {(*editor).rollBackTheFunctions, "unknown", "no spec to follow"},
		"both specs are deleted":        {(*editor).deleteBothSpecs, "unknown", "no spec to follow"},
		"target health cannot be read":  {func(e *editor) { e.refuse("DescribeTargetHealth", "InternalFailure") }, "unknown", "the targets of port 6443"},
		"the parameters cannot be read": {func(e *editor) { e.refuse("GetParameters", "InternalServerError") }, "unknown", "the spec could not be read"},
	} {
		for _, table := range []string{"down", "emptied"} {
			t.Run(name+", with the table "+table, func(t *testing.T) {
				runEditor(t, func(e *editor) {
					e.start("dns: [%s]", e.record("api.example.com"))
					e.awaitVerdict("serving")
					e.Set(func(s *sim.Settings) { s.Faults.TableDown = table == "down" })
					if table == "emptied" {
						e.Stack.EmptyTable()
					}
					start := time.Now()
					outage.begin(e)
					limit := map[string]time.Duration{"down": 6 * time.Minute, "unknown": 12 * time.Minute}[outage.verdict]
					time.Sleep(limit)
					if outageAlarm(e.Rig, start).IsZero() {
						e.T.Errorf("no alarm within %s", limit)
					}
					if s := e.Status(); table != "down" && (string(s.Verdict) != outage.verdict || !strings.Contains(s.VerdictReason, outage.reason)) {
						e.T.Errorf("the verdict is %s (%s); want %s (%s)", s.Verdict, s.VerdictReason, outage.verdict, outage.reason)
					}
				})
			})
		}
	}
}

func TestAFailedReadNeitherPagesAtOnceNorEndsAnAlarm(t *testing.T) {
	runEditor(t, func(e *editor) {
		e.start("dns: [%s]", e.record("api.example.com"))
		e.awaitVerdict("serving")
		recordsFail := func(c sim.Call) bool { return c.Operation == "ListResourceRecordSets" }
		start, mend := time.Now(), failCalls(e.Rig, recordsFail)
		time.Sleep(8 * time.Minute)
		mend()
		e.awaitVerdict("serving")
		if at := outageAlarm(e.Rig, start); !at.IsZero() {
			e.T.Errorf("eight minutes of failed reads paged after %s", at.Sub(start))
		}

		e.overwriteRecord()
		e.awaitVerdict("down")
		failCalls(e.Rig, recordsFail)
		e.awaitVerdict("unknown")
		if sweepMetrics(e.Rig)["ClustersWithoutHealthyTarget"] != 1 {
			e.T.Error("a failed read ended the alarm")
		}
		if got, want := loggedVerdicts(e.Rig, start), []string{"unknown", "serving", "down", "unknown"}; !slices.Equal(got, want) {
			e.T.Errorf("the log has the verdicts %v; want %v", got, want)
		}
	})
}

func TestAClusterThatTheSweepsCannotGetToPages(t *testing.T) {
	runEditor(t, func(e *editor) {
		e.start("")
		e.awaitVerdict("serving")
		start := time.Now()
		e.Check(store.New(e.Config(sim.Operator), names.Default).Take(e.T.Context(), store.ClusterLease(rig.Cluster), "a wrong clock", start.Add(time.Hour)))
		time.Sleep(12 * time.Minute)
		if outageAlarm(e.Rig, start).IsZero() {
			e.T.Error("no alarm")
		}
	})
}

func TestGoodChangesAreNeverDown(t *testing.T) {
	runEditor(t, func(e *editor) {
		start := time.Now()
		nodes := e.start("")
		e.awaitVerdict("serving")
		if got := loggedVerdicts(e.Rig, start); got[0] != "starting" {
			e.T.Errorf("a first boot went through %v", got)
		}
		e.SetNode(nodes[0], func(n *sim.Node) { n.Sick = true })
		if s := e.awaitVerdict("degraded"); s.VerdictReason != "2 of 3 nodes are healthy" {
			e.T.Errorf("the reason is %q", s.VerdictReason)
		}
		e.SetNode(nodes[0], func(n *sim.Node) { n.Sick = false })

		more := fmt.Sprintf("dns: [%s], extraListeners: [{port: 443, targetPort: 6443}]", e.record("api.example.com"))
		e.store("%s", more)
		if s := e.Status(); s.Verdict != "starting" {
			e.T.Errorf("with a listener still to come, the verdict is %s", s.Verdict)
		}
		e.awaitVerdict("serving")
		e.apply("%s, targetType: ip", more)
		e.Roll(sim.TerminateFirst)
		e.awaitVerdict("serving")
		if got := loggedVerdicts(e.Rig, start); slices.Contains(got, "down") || !outageAlarm(e.Rig, start).IsZero() {
			e.T.Errorf("the verdicts were %v, and the alarm went off at %v", got, outageAlarm(e.Rig, start))
		}

		e.top = "state: absent"
		e.store("deletionProtection: false")
		e.Until(3*time.Hour, "the teardown", func(s reconcile.Status) bool { return s.Finished })
		time.Sleep(3 * time.Minute)
		if !outageAlarm(e.Rig, start).IsZero() {
			e.T.Error("the teardown paged")
		}
	})
}

func TestWithNoSpecToFollowNoHookIsReleasedEarly(t *testing.T) {
	for name, lose := range map[string]func(*editor){
		"the functions are rolled back": (*editor).rollBackTheFunctions, "both specs are deleted": (*editor).deleteBothSpecs,
	} {
		t.Run(name, func(t *testing.T) {
			runEditor(t, func(e *editor) {
				nodes := e.start("")
				client, start := e.client(sim.Client{Name: e.Endpoint("api")}), time.Now()
				lose(e)
				e.Replace(nodes[0])
				if f := e.Finding(finding.SpecUnusable); f.Severity != finding.Critical || time.Since(start) > 2*time.Minute {
					e.T.Errorf("after %s: %v", time.Since(start), f)
				}
				time.Sleep(7 * time.Minute)
				if released := callsSince(e.Rig, start, "CompleteLifecycleAction"); len(released) > 0 {
					e.T.Errorf("hooks were released: %v", released)
				}
				e.store("")
				awaitSettled(e.Rig)
				e.awaitVerdict("serving")
				e.Unbroken(client)
			})
		})
	}
}
