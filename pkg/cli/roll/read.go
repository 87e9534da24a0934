// Package roll starts and follows the replacement of a cluster's nodes. Only read.go calls AWS; the rest is pure.
//
//	view.go    the cluster at one moment, and whether it is settled
//	plan.go    whether a roll may start, and which instance refreshes it takes
//	follow.go  when a roll or a replacement has ended, and how
//	table.go   a row for each node
//
// Nothing is stored. A group's latest instance refresh tells a second run of the command what the first has started.
package roll

import (
	"context"
	"slices"
	"time"

	"github.com/fairlead/fairlead/pkg/awsclient"
	"github.com/fairlead/fairlead/pkg/etcd"
	"github.com/fairlead/fairlead/pkg/reconcile"
	"github.com/fairlead/fairlead/pkg/roster"
	"github.com/fairlead/fairlead/pkg/snapshot"
)

// Read adds to a status what the functions have no need of: each group's latest refresh.
func Read(ctx context.Context, cloud *awsclient.Client, s reconcile.Status) (View, error) {
	groups, err := cloud.GroupsWithRefreshes(ctx, s.Groups)
	v := View{Status: s, Now: time.Now()}
	for _, g := range groups {
		v.Live = append(v.Live, Group{Group: g})
	}
	return v, err
}

// ReadForPlan adds what only NewPlan needs: the versions of each launch template, which hold user data and so are
// closed to a reader, and a finding for each member whose SSM agent has gone since its check.
func (v *View) ReadForPlan(ctx context.Context, cloud *awsclient.Client) (err error) {
	for i, g := range v.Live {
		if id := g.launches().ID; id != "" && err == nil {
			v.Live[i].Versions, err = cloud.TemplateVersions(ctx, id)
		}
	}
	var members []string
	for _, n := range v.Nodes {
		if n.Etcd == reconcile.Voting && !terminating(n) {
			members = append(members, n.ID)
		}
	}
	if err != nil || len(members) == 0 {
		return err
	}
	online, err := cloud.OnlineAgents(ctx, members)
	for _, id := range members {
		if !slices.Contains(online, id) {
			v.Findings = append(v.Findings, etcd.NoAgent(roster.Node{Instance: snapshot.Instance{ID: id}}))
		}
	}
	return err
}
