package scenarios

import (
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/fairlead/fairlead/events"
	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/rig"
)

func TestAPassStraightAfterAnEditDoesNotUndoItOnAStaleRead(t *testing.T) {
	t.Parallel()
	rig.Run(t, 1, func(r *rig.Rig) {
		r.Nodes(3)
		r.Boot(rig.Minimal)
		r.Stack.Stop(sim.Schedule)
		edited := time.Now()
		r.Put("nodes: {autoScalingGroups: [cp], drain: 7m}\nloadBalancers: [{name: api}]")
		time.Sleep(8 * time.Second)

		start, reads := time.Now(), 0
		r.Intercept(func(c sim.Call) sim.Fault {
			if c.Operation != "GetParameters" || reads > 0 {
				return sim.Fault{}
			}
			reads++
			return sim.Fault{Stale: time.Since(edited) + time.Second}
		})
		r.Check(r.Stack.Invoke(events.Reconcile, nil))
		if writes := r.Writes(start); reads == 0 || len(writes) > 0 {
			r.T.Errorf("%d stale reads led to %v", reads, writes)
		}
	})
}

func TestADamagedLedgerStopsBalancerChangesButNotNodes(t *testing.T) {
	t.Parallel()
	rig.Run(t, 2, func(r *rig.Rig) {
		nodes := r.Nodes(3)
		r.Boot(rig.Minimal)
		path := names.Default.Parameter(names.Ledgers, rig.Cluster)
		rig.Must(r.SSM.PutParameter(r.T.Context(), &ssm.PutParameterInput{Name: &path, Value: aws.String("oops"), Overwrite: aws.Bool(true)}))
		if f := r.Finding(finding.ReadFailed); f.Resource.String() != "parameter"+path {
			r.T.Errorf("the finding is %v", f)
		}
		client := r.Connect(sim.Client{Name: r.Endpoint("api")})
		r.Replace(nodes[0])
		time.Sleep(15 * time.Minute)
		r.Unbroken(client)
		if got := r.Parameters(path)[path]; got != "oops" || !r.Settled(rig.Group) {
			r.T.Errorf("the ledger is %q, and the group is %v", got, r.Members(rig.Group))
		}

		rig.Must(r.SSM.DeleteParameter(r.T.Context(), &ssm.DeleteParameterInput{Name: &path}))
		if status := r.Converge(); len(status.Findings) > 0 || len(r.Balancers()) != 1 {
			r.T.Errorf("after deleting the ledger: %+v", status)
		}
	})
}
