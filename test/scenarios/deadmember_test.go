package scenarios

import (
	"strings"
	"testing"
	"time"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/rig"
)

func TestARollThatADeadMemberHoldsUpNamesTheMember(t *testing.T) {
	rig.Run(t, 1, func(r *rig.Rig) {
		r.EtcdNodes(3)
		ghost, _ := r.Instance(r.AddInstance(sim.Instance{Node: rig.EtcdNode()}))
		r.Terminate(ghost.ID)
		r.Set(func(s *sim.Settings) { s.Facts.ReusesAddresses = false })
		r.Boot("nodes: {autoScalingGroups: [cp]}\nloadBalancers: [{name: api}]\n")
		r.Refresh(rig.Group, sim.LaunchFirst)
		seen := map[finding.Code]bool{}
		for range 60 {
			time.Sleep(time.Minute)
			for _, f := range r.Status().Findings {
				if f.Code == finding.RollStalled || f.Code == finding.RefreshCancelled {
					if seen[f.Code] = true; !strings.Contains(f.Remedy, ghost.IP) || strings.Contains(f.Remedy, "mend the image") {
						r.T.Fatalf("the remedy does not name the member at %s: %v", ghost.IP, f)
					}
				}
			}
		}
		if len(seen) != 2 {
			r.T.Errorf("the roll did not both stall and get cancelled: %v", seen)
		}
	})
}
