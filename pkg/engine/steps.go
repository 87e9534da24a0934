package engine

import (
	"context"
	"strings"
	"time"

	"github.com/fairlead/fairlead/pkg/cloud"
	"github.com/fairlead/fairlead/pkg/member"
	"github.com/fairlead/fairlead/pkg/names"
)

// planMembers plans a look, and reads what node steps need only once the plan has asked for it.
// register and deregister may not run steps: without these reads, their plans leave each step to the sweep.
func (p *pass) planMembers(ctx context.Context, l *memberLook) {
	runsSteps := !p.onNodeEvent()
	var failures []cloud.Failure
	if unlisted := l.UnlistedNodes(); runsSteps && len(unlisted) > 0 {
		l.Snapshot.Steps.Unlisted, failures = p.cloud.InstancesByID(ctx, unlisted)
		l.failures = append(l.failures, failures...)
	}
	l.plan = member.Membership(l.Input)
	if runsSteps && len(l.plan.CommandsOn) > 0 {
		l.Snapshot.Steps.Commands, l.Snapshot.Steps.Online, failures = p.cloud.Commands(ctx, l.StepDocument(), l.plan.CommandsOn)
		l.failures, l.Now = append(l.failures, failures...), time.Now()
		l.plan = member.Membership(l.Input)
	}
}

// runStep sends a step once a sweep. A sweep looks at a cluster with a waiting hook
// twice within a second or so, and SSM takes longer than that to list a new command.
func (p *pass) runStep(ctx context.Context, a member.RunStep) {
	if _, sent := p.stepsSent.Load(a.Change()); !sent && p.untried(a) && p.sendMember(ctx, a) == nil {
		p.stepsSent.Store(a.Change(), true)
	}
}

// stepsProp is the construct prop that grants a document.
func stepsProp(document string) string {
	if strings.HasPrefix(document, names.Deployment("").BuiltInSteps("kubeadm")) {
		return "the KubeadmSteps prop (-c kubeadmSteps=true)"
	}
	return "the document in the StepDocuments prop (-c stepDocuments=" + document + ")"
}
