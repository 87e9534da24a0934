package scenarios

import (
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/rig"
)

func TestStatusNamesTheSpecInEffectWhileTheAcceptedCopyCannotBeWritten(t *testing.T) {
	nodeStory(t, 1, 1, func(r *rig.Rig, _ []string) {
		r.ApproveEdits()
		mend := failCalls(r, func(c sim.Call) bool {
			put, ok := c.Input.(*ssm.PutParameterInput)
			return ok && *put.Name == names.Default.Parameter(names.Accepted, rig.Cluster)
		})
		for i, edit := range []string{"crossZone: false", "deletionProtection: false"} {
			r.Put(strings.Replace(rig.Minimal, "name: api", "name: api, "+edit, 1))
			time.Sleep(3 * time.Minute)
			r.Finding(finding.WriteFailed)
			if s := r.Status(); s.Spec.Version != 1 || s.Seen.Version != int64(i+2) {
				r.T.Errorf("the status says that version %d is in effect, and that %d was seen", s.Spec.Version, s.Seen.Version)
			}
		}
		mend()
		if s := r.Converge(); s.Spec.Version != 3 {
			r.T.Errorf("version %d is in effect once the copy can be written", s.Spec.Version)
		}
	})
}
