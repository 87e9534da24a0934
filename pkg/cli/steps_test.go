package cli

import (
	"strings"
	"testing"
	"time"

	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/rig"
)

func TestAnOperatorTurnsStepsOn(t *testing.T) {
	operate(t, func(o *operator) {
		says := func(code int, text string, args ...string) {
			o.T.Helper()
			if got := o.run(args...); got.code != code || !strings.Contains(strings.Join(strings.Fields(got.stdout+got.stderr), " "), text) {
				o.T.Fatalf("%v: want exit code %d and %q, got %+v", args, code, text, got)
			}
		}
		ids := o.World.AddGroup(sim.Group{Name: rig.Group, Size: 3, Tags: rig.Consent(), Node: sim.Node{Etcd: rig.EtcdName}})
		o.SetNode(ids[1], func(n *sim.Node) { n.Agent = sim.NoAgent })
		o.Boot(strings.Replace(rig.Minimal, "[cp]", "[cp], steps: kubeadm", 1))
		says(1, "instance/"+ids[0]+": it lacks the tag fairlead:allow=fairlead", "doctor", "prod")

		says(0, "instance/"+ids[0], "allow", "prod")
		says(1, "instance/"+ids[1]+": its SSM agent is not online", "doctor", "prod")
		o.SetNode(ids[1], func(n *sim.Node) { n.Agent = "" })
		time.Sleep(3 * time.Minute)
		says(0, "3 nodes with the consent tag and an SSM agent that is online", "doctor", "prod")

		o.everyNode(func(n *sim.Node) { n.Agent = sim.ScriptFails })
		o.Replace(ids[0])
		time.Sleep(3 * time.Minute)
		says(0, "waits for the step check (terminating); its last try, on i-", "status", "prod")
		if successor := o.Members(rig.Group)[3]; !names.Default.Allowed(successor.Tags) {
			o.T.Errorf("the group did not pass the tag on: %v", successor.Tags)
		}
	})
}

func TestAllowHasAGroupPassTheTagOnThoughNoInstanceLacksIt(t *testing.T) {
	operate(t, func(o *operator) {
		for _, id := range o.World.AddGroup(sim.Group{Name: rig.Group, Size: 3, Tags: rig.Consent(), Node: sim.Node{Etcd: rig.EtcdName}}) {
			o.SetNode(id, func(n *sim.Node) { n.Tags[names.TagAllow] = string(names.Default) })
		}
		o.Boot(strings.Replace(rig.Minimal, "[cp]", "[cp], steps: kubeadm", 1))
		for _, want := range []string{"auto-scaling-group/" + rig.Group, "Nothing that the spec names lacks the tag"} {
			if got := o.run("allow", "prod"); got.code != 0 || !strings.Contains(got.stdout, want) {
				o.T.Errorf("want exit code 0 and %q, got %+v", want, got)
			}
		}
		o.Scale(rig.Group, 4)
		time.Sleep(time.Minute)
		if next := o.Members(rig.Group)[3]; !names.Default.Allowed(next.Tags) {
			o.T.Errorf("the group did not pass the tag on: %v", next.Tags)
		}
	})
}
