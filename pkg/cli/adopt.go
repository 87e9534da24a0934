package cli

import (
	"context"
	"fmt"
	"regexp"
	"time"

	"github.com/spf13/cobra"

	"github.com/fairlead/fairlead/pkg/awsclient"
	"github.com/fairlead/fairlead/pkg/balancer"
	"github.com/fairlead/fairlead/pkg/cli/adopt"
	"github.com/fairlead/fairlead/pkg/cli/term"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/store"
)

type adopted struct {
	Cluster string `json:"cluster"`
	// Balancer is its name in the spec.
	Balancer string             `json:"balancer"`
	Spec     string             `json:"spec"`
	Notes    []string           `json:"notes"`
	Tagged   []resource.Tagging `json:"tagged"`
}

func (a *app) adoptCommand() *cobra.Command {
	var options adopt.Options
	var classic bool
	cmd := &cobra.Command{
		Use: "adopt CLUSTER BALANCER", Short: "Take over a live balancer, keeping its address",
		Long: "Prints a spec of the balancer's live values, and after asking puts the\n" +
			"ownership tags on it, its listeners and its target groups. A listener that a\n" +
			"spec can't keep as it is stays its owner's. For a Classic balancer it tags\n" +
			"nothing, and prints the spec of an NLB that replaces it. BALANCER is an AWS\n" +
			"name or an ARN. Only the spec goes to standard output.",
		Example: "  fairlead adopt prod prod-api > prod.yaml\n  fairlead apply prod -f prod.yaml",
	}
	cmd.Flags().StringVar(&options.Name, "name", "", "the balancer's name in the spec (default: api, if that is free)")
	cmd.Flags().StringArrayVar(&options.Groups, "group", nil, "an Auto Scaling group of nodes, in place of those that the targets lead to; may be repeated")
	cmd.Flags().Int32SliceVar(&options.Ports, "port", nil, "take only the listener on this port, and leave the others to their owner; may be repeated")
	cmd.Flags().BoolVar(&classic, "classic", false, "take the Classic balancer, where an NLB has the same name")
	return a.onCluster(cmd, func(ctx context.Context, t target) error {
		stored, err := t.specs(ctx)
		if err != nil {
			return err
		}
		a.err.Transient("reading AWS")
		in := adopt.Input{Options: options, Cluster: t.cluster, Now: time.Now()}
		in.Stored, in.StoredText = stored.effective, stored.text
		err = t.readForAdoption(ctx, &in, cmd.Flags().Arg(1), classic)
		a.err.Transient("")
		if err != nil {
			return err
		}
		d, err := adopt.Plan(in)
		if err != nil {
			return err
		}
		if !a.json() {
			if err := a.printSpec(string(d.Text)); err != nil {
				return err
			}
		}
		for _, note := range d.Notes {
			a.err.Paint(term.Yellow, "note: %s", note)
		}
		if err := t.take(ctx, d, stored.source.Revision); err != nil {
			return err
		}
		return emit(a, adopted{t.cluster.Name, d.Name, string(d.Text), list(d.Notes), list(d.Taggings)})
	})
}

func (t target) take(ctx context.Context, d adopt.Draft, seen store.Revision) error {
	if len(d.Taggings) > 0 {
		if err := t.checkDeployed(ctx); err != nil {
			return err
		}
		t.err.Paint(term.Bold, "These would belong to balancer %s of cluster %s:", d.Name, t.cluster.Name)
		for _, m := range d.Taggings {
			t.err.Line("  %s", m.Resource)
		}
		if err := t.confirm(ctx, "Put the ownership tags on them?"); err != nil {
			return err
		}
	}
	if d.StoreFirst {
		revision, err := t.write(ctx, seen, d.Text)
		if err != nil {
			return err
		}
		t.err.Line("Stored version %d at %s, with state: active.", revision.Version, t.path(names.Specs))
	}
	if err := t.tag(ctx, d.Taggings, t.err); err != nil {
		return err
	}
	if d.NeedsApply {
		t.err.Line("Next, save the spec and run: %s", t.command("apply", "-f", "FILE"))
	}
	return nil
}

var balancerARN = regexp.MustCompile(`^arn:[^:]+:elasticloadbalancing:[^:]*:\d*:loadbalancer/(?:net|app)/([^/]+)/[^/]+$`)

// readForAdoption reads a balancer and what leads from it to its nodes.
func (t target) readForAdoption(ctx context.Context, in *adopt.Input, named string, classic bool) (err error) {
	name := named
	if parts := balancerARN.FindStringSubmatch(named); parts != nil {
		name = parts[1]
	}
	query := balancer.Query{Cluster: t.cluster, Foreign: true}
	if !classic {
		query.Balancers, query.ListenerAttributes = []string{name}, []string{name}
	}
	var failures []awsclient.Failure
	if in.Snapshot, failures = t.cloud.Balancers(ctx, t.cloud.Catalog(ctx, query), query, snapshot.Members{}); len(failures) > 0 {
		return readsFailed(failures)
	}
	if in.Live = in.Snapshot.Balancers[name]; in.Live != nil && name != named && in.Live.ARN != named {
		in.Live = nil
	}
	if in.Live == nil && name == named && name != "" {
		if in.Classic, err = t.cloud.ClassicSetup(ctx, name); err != nil {
			return failed(resource.Classic.Named(name).String(), err)
		}
	}
	if in.Live == nil && in.Classic == nil {
		return fmt.Errorf("there is no balancer %q in %s; give its name or its ARN", named, t.where)
	}
	if entry, listed := in.StoredEntry(); listed && in.Live != nil {
		if in.FormerSecurityGroup, err = t.cloud.SecurityGroupNamed(ctx, in.Live.VPC, t.cluster.Balancer(entry.Name)); err != nil {
			return failed(resource.SecurityGroups.All().String(), err)
		}
	}
	in.Zones.Pointers, in.Zones.Granted, err = t.cloud.SearchZones(ctx)
	in.Zones.Unread = failed("searching Route 53", err)
	given, _ := in.GivenNodes()
	_, failures = t.cloud.Supply(ctx, &in.Snapshot, balancer.Needs{Attachments: true})
	members, more := t.cloud.Nodes(ctx, awsclient.NodeQuery{Nodes: given}, in.Pools())
	in.Instances = members.Instances.Value
	return readsFailed(append(failures, more...))
}
