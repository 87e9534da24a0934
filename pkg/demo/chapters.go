package demo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/node"
	"github.com/fairlead/fairlead/pkg/reconcile"
	"github.com/fairlead/fairlead/pkg/sim"
)

// The clusters: one that has no balancer yet, and one that it finds behind a Classic balancer.
const (
	prod   = "prod"
	legacy = "legacy"
)

var chapters = []chapter{
	{"Three nodes with stacked etcd get a balancer", firstSpec},
	{"All three nodes are replaced", replaceAll},
	{"A mistyped edit is held", mistypedAllow},
	{"A hand edit is repaired", handEdit},
	{"A bad spec is refused", badSpec},
	{"A bad image is stopped", badImage},
	{"A second cluster moves from a Classic balancer to an NLB", migration},
}

// readmeSpec is the README's, with this story's group.
const readmeSpec = `nodes:
  autoScalingGroups: [prod]
loadBalancers:
  - name: api
`

func firstSpec(ctx context.Context, s *stage) error {
	s.AddGroup(controlPlane(prod))
	s.say(byOperator, "stores the README's four-line spec, for the Auto Scaling group %s", prod)
	if err := s.store(ctx, prod, readmeSpec); err != nil {
		return err
	}
	if err := s.until(ctx, prod, "three healthy nodes", s.sound); err != nil {
		return err
	}
	s.connect(prod)
	return nil
}

func replaceAll(ctx context.Context, s *stage) error {
	old := s.Members(prod)
	s.say(byOperator, "starts an instance refresh to a new image, with AWS's defaults: terminate first")
	s.SetTemplate(prod, func(*sim.Node) {})
	s.Refresh(prod, sim.TerminateFirst)
	err := s.until(ctx, prod, "the second node to drain", func(status reconcile.Status) bool {
		return slices.ContainsFunc(status.Nodes, func(n reconcile.Node) bool { return n.ID == old[1].ID && n.Phase == node.Draining })
	})
	if err = cmp.Or(err, s.showTable(ctx, prod)); err != nil {
		return err
	}
	err = s.until(ctx, prod, "three new healthy nodes", func(status reconcile.Status) bool {
		return s.sound(status) && !slices.ContainsFunc(old, func(node sim.Instance) bool {
			now, _ := s.Instance(node.ID)
			return now.State != "terminated"
		})
	})
	for _, hook := range s.HookOutcomes() {
		if hook.Expired {
			err = errors.Join(err, fmt.Errorf("the hook %s expired for %s", hook.Hook, hook.Instance))
		}
	}
	return err
}

func mistypedAllow(ctx context.Context, s *stage) error {
	before := s.Dump()
	s.say(byOperator, "stores allow: [192.168.0.0/24] from the console, where no plan is shown")
	if err := s.store(ctx, prod, readmeSpec+"    allow: [192.168.0.0/24]\n"); err != nil {
		return err
	}
	return s.putBack(ctx, finding.EditHeld, before)
}

func badImage(ctx context.Context, s *stage) error {
	good := s.Members(prod)
	s.say(byOperator, "starts an instance refresh to an image whose API server never comes up")
	s.SetTemplate(prod, func(n *sim.Node) { n.Sick = true })
	s.Refresh(prod, sim.LaunchFirst)
	if err := s.until(ctx, prod, "the refresh to be cancelled", func(status reconcile.Status) bool { return status.Converged && s.Settled(prod) }); err != nil {
		return err
	}
	if !slices.EqualFunc(good, s.Members(prod), func(a, b sim.Instance) bool { return a.ID == b.ID }) {
		return errors.New("a good node was replaced")
	}
	s.say(byOperator, "was paged, and finds the same three nodes serving")
	return nil
}

func handEdit(ctx context.Context, s *stage) error {
	group, node := s.TargetGroups()[0], s.Members(prod)[0].ID
	client := elb.NewFromConfig(s.operator)
	s.say(byOperator, "deregisters %s and changes the health check's path, in the console", node)
	if _, err := client.DeregisterTargets(ctx, &elb.DeregisterTargetsInput{
		TargetGroupArn: &group.ARN, Targets: []elbtypes.TargetDescription{{Id: &node}},
	}); err != nil {
		return err
	}
	if _, err := client.ModifyTargetGroup(ctx, &elb.ModifyTargetGroupInput{TargetGroupArn: &group.ARN, HealthCheckPath: new("/livez")}); err != nil {
		return err
	}
	return s.until(ctx, prod, "the repair", func(status reconcile.Status) bool {
		now, _ := s.TargetGroup(group.ARN)
		return s.sound(status) && now.HealthCheck == group.HealthCheck
	})
}

func badSpec(ctx context.Context, s *stage) error {
	before := s.Dump()
	s.say(byOperator, "stores a spec with a typing mistake")
	if err := s.store(ctx, prod, readmeSpec+"    crosZone: false\n"); err != nil {
		return err
	}
	return s.putBack(ctx, finding.SpecInvalid, before)
}

// putBack waits for the finding that stops a spec, sees that the account is as it was, and stores the good spec again.
func (s *stage) putBack(ctx context.Context, code finding.Code, before string) error {
	if err := s.until(ctx, prod, "the finding "+string(code), func(status reconcile.Status) bool {
		return slices.ContainsFunc(status.Findings, func(f finding.Finding) bool { return f.Code == code })
	}); err != nil {
		return err
	}
	time.Sleep(time.Second) // the status is stored just before its findings are told
	if s.Dump() != before {
		return errors.New("the spec changed the account")
	}
	s.say(byOperator, "finds nothing changed in AWS, and puts the good spec back")
	if err := s.store(ctx, prod, readmeSpec); err != nil {
		return err
	}
	return s.until(ctx, prod, "the finding to clear", s.sound)
}
