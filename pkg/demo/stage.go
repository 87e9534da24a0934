package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	ssmtypes "github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"github.com/fairlead/fairlead/pkg/awsclient"
	"github.com/fairlead/fairlead/pkg/cli/roll"
	"github.com/fairlead/fairlead/pkg/cli/term"
	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/reconcile"
	"github.com/fairlead/fairlead/pkg/sim"
)

const (
	seed = 1
	// patience is how long, in simulated time, a chapter waits for any one thing.
	patience = 2 * time.Hour
	port     = 6443
)

const preamble = `Fairlead's real handlers on simulated AWS. No account is used, and all times
and counts are simulated. Times are hours:minutes:seconds since the start.
`

// A chapter does something to the world, and returns an error unless that ends as it should.
type chapter struct {
	title string
	play  func(context.Context, *stage) error
}

// stage is a simulated account with Fairlead in it. Each cluster has one group, named like itself.
type stage struct {
	*sim.World
	*narrator
	stack    *sim.Deployment
	operator aws.Config
	engine   *reconcile.Engine
	zone     string
	clients  []*sim.Traffic
}

func play(out io.Writer, chapters []chapter) error {
	w := sim.New(seed)
	defer w.Close()
	s := &stage{World: w, narrator: newNarrator(out, w), operator: w.Config(sim.Operator), zone: w.AddHostedZone("example.com")}
	s.engine = reconcile.New(s.operator, names.Default, slog.New(slog.DiscardHandler))
	s.stack = install(w, names.Default, slog.New(slog.DiscardHandler), s.narrator)

	s.print(preamble)
	var err error
	for i, c := range chapters {
		s.print(fmt.Sprintf("\n%d. %s\n", i+1, c.title))
		if err = c.play(context.Background(), s); err != nil {
			err = fmt.Errorf("chapter %d (%s): %w", i+1, c.title, err)
			break
		}
	}
	s.stack.Stop()
	return errors.Join(err, s.countMembers(), s.count())
}

// count stops the clients, and prints what they saw.
func (s *stage) count() error {
	var tried, failed int
	var failures []sim.Failure
	for _, client := range s.clients {
		counts := client.Stop()
		tried, failed, failures = tried+counts.Tried, failed+counts.Failed, append(failures, counts.Failures...)
	}
	s.print(fmt.Sprintf("Simulated connections: %d tried, %d failed\n", tried, failed))
	if failed > 0 {
		return fmt.Errorf("%d connections failed, such as at %s: %s", failed, s.clock(failures[0].At), failures[0].Reason)
	}
	return nil
}

func (s *stage) connect(cluster string) {
	s.clients = append(s.clients, s.Connect(sim.Client{Name: s.address(cluster)}))
	s.say(byClient, "connects to %s's API every second from now on, and never retries", cluster)
}

// address is what a cluster's clients use: the balancer's own name, or for the second cluster its record.
func (s *stage) address(cluster string) string {
	if cluster == legacy {
		return host(cluster)
	}
	path := names.Default.Parameter(names.Endpoints, cluster, "api")
	return s.Parameters(path)[path]
}

func host(cluster string) string { return cluster + ".example.com" }

func consent() sim.Tags { return sim.Tags{names.TagAllow: string(names.Default)} }

// controlPlane is a group of three nodes with stacked etcd, tagged as fairlead apply leaves it.
func controlPlane(cluster string) sim.Group {
	return sim.Group{Name: cluster, Size: 3, Tags: consent(), Node: sim.Node{Etcd: cluster, Tags: consent()}}
}

// countMembers prints how etcd ends. It fails unless the members are the three nodes, and the quorum was never lost.
func (s *stage) countMembers() error {
	etcd := s.Etcd(prod)
	s.print(fmt.Sprintf("\nSimulated etcd of %s: %d members, %d losses of quorum\n", prod, len(etcd.Members), len(etcd.QuorumLosses)))
	if len(etcd.Members) != 3 || len(etcd.QuorumLosses) > 0 || slices.ContainsFunc(etcd.Members, func(m sim.EtcdMember) bool { return !m.Up }) {
		return fmt.Errorf("etcd is not whole: %+v", etcd)
	}
	return nil
}

// spec is a cluster's spec: one NLB behind the cluster's name, and any further lines for that balancer.
func (s *stage) spec(cluster, more string) string {
	return fmt.Sprintf(`vpc: %s
nodes: {autoScalingGroups: [%s]}
loadBalancers:
  - name: api
    dns: [{name: %s, zoneId: %s}]
    %s
`, s.VPC.ID, cluster, host(cluster), s.zone, more)
}

func (s *stage) store(ctx context.Context, cluster, spec string) error {
	_, err := ssm.NewFromConfig(s.operator).PutParameter(ctx, &ssm.PutParameterInput{
		Name: new(names.Default.Parameter(names.Specs, cluster)), Value: &spec, Type: ssmtypes.ParameterTypeString, Overwrite: new(true),
	})
	return err
}

// until lets time pass, telling what happens to a cluster, until a status written from now on makes done true.
func (s *stage) until(ctx context.Context, cluster, what string, done func(reconcile.Status) bool) error {
	for start := time.Now(); time.Since(start) < patience; time.Sleep(2 * time.Second) {
		statuses, err := s.engine.Statuses(ctx, cluster)
		if err != nil {
			return err
		}
		s.watch(statuses[0])
		if statuses[0].Checked.After(start) && done(statuses[0]) {
			return nil
		}
	}
	return fmt.Errorf("waited %s in vain for %s", patience, what)
}

// showTable prints one frame of what fairlead roll shows.
func (s *stage) showTable(ctx context.Context, cluster string) error {
	now, err := s.engine.Preview(ctx, cluster, nil)
	if err != nil {
		return err
	}
	v, err := roll.Read(ctx, awsclient.New(s.operator, names.Default), now.Status)
	for i, n := range v.Nodes {
		v.Nodes[i].ID = s.shorten(n.ID) // before the columns are measured
	}
	var table strings.Builder
	v.Print(term.NewScreen(&table, false, os.Getenv))
	s.say(byOperator, "follows it with fairlead roll %s, which now shows:\n%s", cluster, strings.TrimSpace(table.String()))
	return err
}

// sound says that a cluster has nothing to do or to warn of, and that its name leads to its three nodes and no others.
func (s *stage) sound(status reconcile.Status) bool {
	nodes, routes := s.Members(status.Cluster), s.Routes(s.address(status.Cluster), port)
	unreached := func(node sim.Instance) bool {
		return !slices.ContainsFunc(routes, func(t sim.Target) bool { return t.Instance == node.ID && t.State == "healthy" })
	}
	serious := func(f finding.Finding) bool { return f.Severity != finding.Info }
	return status.Converged && !slices.ContainsFunc(status.Findings, serious) && s.Settled(status.Cluster) &&
		len(nodes) == 3 && len(routes) == 3 && !slices.ContainsFunc(nodes, unreached)
}
