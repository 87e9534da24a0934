package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fairlead/fairlead/pkg/cli/follow"
	"github.com/fairlead/fairlead/pkg/cli/term"
	"github.com/fairlead/fairlead/pkg/reconcile"
	"github.com/fairlead/fairlead/pkg/snapshot"
)

type nodeResult struct {
	Instance string   `json:"instance"`
	Clusters []string `json:"clusters"`
	Excluded bool     `json:"excluded"`
	// Done means that the node was seen out of every pool, or healthy in each.
	Done bool `json:"done"`
}

// namedNode is an instance that a command acts on, with the clusters that select it.
type namedNode struct {
	*account
	following
	instance snapshot.Instance
	clusters []target
}

func (a *app) onNode(cmd *cobra.Command, run func(context.Context, namedNode) (nodeResult, error)) *cobra.Command {
	how := followFlags(cmd)
	cmd.Args = operands
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		name, ok := follow.ParseNodeName(args[0])
		if !ok {
			return misuse(cmd, fmt.Sprintf("%q is not an instance id, a private DNS name or an address", args[0]))
		}
		acct, err := a.connect(cmd.Context())
		if err != nil {
			return err
		}
		if name.Region != "" && name.Region != acct.where {
			return fmt.Errorf("%s is in %s, and this run is in %s; give --region", args[0], name.Region, acct.where)
		}
		n, err := acct.nodeNamed(cmd.Context(), name)
		if err != nil {
			return err
		}
		n.following = *how
		result, err := run(cmd.Context(), n)
		if err != nil {
			return err
		}
		return emit(a, result)
	}
	return cmd
}

// nodeNamed never guesses. Of the instances that have an address, each in its own VPC, a cluster must select just one.
func (c *account) nodeNamed(ctx context.Context, name follow.NodeName) (namedNode, error) {
	ids := []string{name.ID}
	if name.ID == "" {
		instances, err := c.cloud.InstancesAt(ctx, name.Address)
		if err != nil {
			return namedNode{}, failed("looking for "+name.Address.String(), err)
		} else if len(instances) == 0 {
			return namedNode{}, fmt.Errorf("there is no instance at %s in %s", name.Address, c.where)
		}
		ids = nil
		for _, instance := range instances {
			ids = append(ids, instance.ID)
		}
	}
	all, err := c.engine.Specs(ctx)
	if err != nil {
		return namedNode{}, failed("listing the specs", err)
	}
	var found []namedNode
	for _, id := range ids {
		n, err := c.nodeWithID(ctx, id, all)
		if err != nil {
			return namedNode{}, err
		} else if len(n.clusters) > 0 || len(ids) == 1 {
			found = append(found, n)
		}
	}
	if len(found) != 1 {
		return namedNode{}, fmt.Errorf("%s all have the address %s; give an instance id", strings.Join(ids, ", "), name.Address)
	}
	return found[0], nil
}

func (c *account) nodeWithID(ctx context.Context, id string, all []reconcile.Specs) (namedNode, error) {
	instance, group, err := c.cloud.Whereabouts(ctx, id, "", func(snapshot.Group) bool { return true })
	if err != nil {
		return namedNode{}, failed("reading "+id, err)
	} else if instance.ID == "" {
		return namedNode{}, fmt.Errorf("there is no instance %s in %s", id, c.where)
	}
	n := namedNode{account: c, instance: instance}
	for _, specs := range all {
		if t := c.target(specs.Cluster); follow.Selects(t.cluster, specs.Effective, group, instance) {
			n.clusters = append(n.clusters, t)
		}
	}
	return n, nil
}

// findNode needs only the members' reads, so that a zone which the operator can't read stops no drain.
func (t target) findNode(ctx context.Context, id string) (follow.Node, error) {
	p, err := t.look(ctx, nil)
	if err != nil {
		return follow.Node{}, err
	}
	found, complete := follow.FindNode(p, id)
	if !complete {
		return follow.Node{}, cmp.Or(readsFailed(p.Failures), failed("reading the target groups", errors.New("one of them is not visible yet")))
	}
	return found, nil
}

func (n namedNode) await(ctx context.Context, excluded bool, success string, check func(follow.Node) (term.Progress, error)) (nodeResult, error) {
	result := nodeResult{Instance: n.instance.ID, Excluded: excluded}
	for _, t := range n.clusters {
		result.Clusters = append(result.Clusters, t.cluster.Name)
	}
	if n.noWait && !n.local {
		return result, nil
	}
	err := n.account.await(ctx, n.timeout, lookEvery, func(ctx context.Context) (term.Progress, error) {
		all := term.Progress{Done: true}
		for _, t := range n.clusters {
			if n.local {
				if _, err := t.pass(ctx); err != nil {
					return term.Progress{}, err
				}
			}
			found, err := t.findNode(ctx, n.instance.ID)
			if err != nil {
				return term.Progress{}, err
			}
			one, err := check(found)
			if err != nil {
				return term.Progress{}, err
			}
			all = term.Progress{Done: all.Done && one.Done, WaitingFor: cmp.Or(all.WaitingFor, one.WaitingFor), Facts: append(all.Facts, one.Facts...)}
		}
		result.Done, all.Done = all.Done, all.Done || n.noWait
		return all, nil
	})
	if err == nil && result.Done {
		n.report().Paint(term.Green, "%s %s.", n.instance.ID, success)
	}
	return result, err
}
