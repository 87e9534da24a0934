package cli

import (
	"strings"
	"testing"
	"time"

	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/rig"
)

func TestReplaceEndsANodeAndWaitsForItsSuccessor(t *testing.T) {
	inLayouts(t, func(o *operator, l controlPlane) {
		ids, client := o.bootLayout(l, goodImage)
		old, _ := o.Instance(ids[0])
		o.stdin, o.typing = strings.NewReader("y\n"), true
		o.expect(1, "replace prod --timeout 2m ip-"+strings.ReplaceAll(old.IP, ".", "-"), "End "+old.ID, "gave up")
		o.expect(0, "replace prod "+old.ID, old.ID+" has been replaced.") // it asks nothing of a node that is ending
		o.atRestOn(1, 0)
		o.Unbroken(client)
	}, oneGroup, groupEachZone, ownVolumes)
}

func TestReplaceKeepsTheQuorumAndIsTheRemedyForAHungNode(t *testing.T) {
	operate(t, func(o *operator) {
		ids, _ := o.bootLayout(oneGroup, goodImage)
		o.SetNode(ids[0], badImage)
		time.Sleep(20 * time.Minute)
		o.expect(1, "replace prod --yes "+ids[1], "etcd would lose its quorum")
		o.wroteNothing()
		got := o.expect(0, "status prod", "it fails its health check: Target.FailedHealthChecks")
		o.expect(0, o.printedCommand(got, "replace")+" --yes", ids[0]+" has been replaced.")
		o.atRestOn(1, 0)
	})
}

func TestReplaceSendsTheOnlyNodeToRoll(t *testing.T) {
	operate(t, func(o *operator) {
		ids, client := o.bootLayout(oneNode, goodImage)
		got := o.expect(1, "replace prod --yes "+ids[0], "etcd would lose its quorum")
		o.expect(0, o.printedCommand(got, "roll")+" --yes")
		o.atRestOn(1, 1)
		o.Unbroken(client)
	})
}

func TestReplaceFailsWhenTheSuccessorIsBad(t *testing.T) {
	operate(t, func(o *operator) {
		ids, client := o.bootLayout(oneGroup, goodImage)
		o.SetTemplate(rig.Group, badImage)
		o.expect(1, "replace prod --yes "+ids[0], "error: node-unhealthy")
		o.Unbroken(client)
	})
}

func TestABadNodeAtItsLaunchHookIsReplacedAndNeverLetIn(t *testing.T) {
	for _, command := range []string{"replace prod --yes", "drain"} {
		t.Run(command, func(t *testing.T) {
			inLayouts(t, func(o *operator, l controlPlane) {
				_, client := o.bootLayout(l, goodImage)
				o.expect(1, toVersion2+" --timeout 30s")
				bad := o.Members(rig.Group, "Pending", "Pending:Wait")[0].ID
				o.SetNode(bad, badImage)
				time.Sleep(12 * time.Minute)
				o.expect(0, command+" "+bad)
				o.expect(0, toVersion2)
				if strings.Contains(o.Story(), bad+" is InService") {
					o.T.Errorf("%s was let in", bad)
				}
				o.atRestOn(2, 1)
				o.Unbroken(client)
			}, oneGroup, oneNode)
		})
	}
}

func TestReplaceRefusesALoneNode(t *testing.T) {
	operate(t, func(o *operator) {
		id := o.AddInstance(sim.Instance{Node: sim.Node{Tags: rig.Consent()}})
		o.Boot("nodes: {instanceIds: [" + id + "]}\nloadBalancers: [{name: api}]\n")
		o.expect(1, "replace prod --yes "+id, "nothing would launch a successor")
		o.expect(1, "roll prod --yes --all", "has no Auto Scaling group")
		o.wroteNothing()
	})
}
