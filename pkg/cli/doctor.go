package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fairlead/fairlead/pkg/awsclient"
	"github.com/fairlead/fairlead/pkg/cli/doctor"
	"github.com/fairlead/fairlead/pkg/cli/follow"
	"github.com/fairlead/fairlead/pkg/cli/term"
	"github.com/fairlead/fairlead/pkg/etcd"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/snapshot"
)

func (a *app) doctorCommand() *cobra.Command {
	var from netip.Addr
	var connect bool
	cmd := &cobra.Command{
		Use: "doctor CLUSTER [--from IP] [--connect]", Short: "Find the broken links between clients and the nodes",
		Long: "Reads AWS live, so it needs neither Lambda nor the table. It checks records,\n" +
			"balancers, security groups, network ACLs, routes, targets and hooks, and lists\n" +
			"each broken link, the first one first. It then exits with code 1. It does not\n" +
			"read firewalls, transit gateways or other VPCs.",
		Example: "  fairlead doctor prod --from 203.0.113.7\n  fairlead doctor prod --connect",
	}
	cmd.Flags().Func("from", "check that a client at this `IP` is admitted", func(text string) (err error) {
		if from, err = netip.ParseAddr(text); err != nil || from.Zone() != "" {
			return errors.New("give one IPv4 or IPv6 address")
		}
		from = from.Unmap()
		return nil
	})
	cmd.Flags().BoolVar(&connect, "connect", false, "also try DNS, TCP, TLS and /readyz from this machine")
	return a.onCluster(cmd, func(ctx context.Context, t target) error {
		preview, err := t.preview(ctx, nil)
		if err != nil {
			return err
		}
		if state := preview.Input.Spec.State; follow.Ending(state) {
			return fmt.Errorf("cluster %s has state: %s, so there is no path of Fairlead's to walk", t.cluster.Name, state)
		}
		in := doctor.Input{
			Input: preview.Input, Changes: preview.Changes, Findings: preview.Findings,
			LostMajority: preview.LostMajority, From: from, LocalPass: t.command("apply", "--local"),
		}
		a.err.Transient("reading the network")
		t.readPaths(ctx, &in)
		if connect {
			a.err.Transient("connecting")
			in.Attempts, in.LocalAddresses = a.machine.Try(ctx, in.Endpoints()), a.machine.Addresses()
		}
		a.err.Transient("")
		if ctx.Err() != nil {
			return ctx.Err()
		}
		d := doctor.Diagnose(in)
		if !a.json() {
			printDiagnosis(a.out, d, len(in.Attempts) > 0)
		}
		if err := emit(a, d); err != nil || d.Fine {
			return err
		}
		return exitFailed
	})
}

// readPaths adds what no plan needs. A failed read only leaves something unchecked: an older stack's policy lacks these grants.
func (t target) readPaths(ctx context.Context, in *doctor.Input) {
	unread := func(id resource.ID, err error) {
		in.Unread = append(in.Unread, doctor.Unread{Resource: id, Cause: awsclient.Explain(err)})
	}
	if in.HasExternalTargetGroups() {
		external, failures := t.cloud.ExternalBalancers(ctx, in.Query(), in.Members.Snapshot)
		for _, f := range failures {
			unread(f.Resource, f.Err)
		}
		if len(failures) == 0 {
			in.Snapshot.Add(external)
		}
	}
	if nodes := in.StepNodes(); len(nodes) > 0 {
		if online, err := t.cloud.OnlineAgents(ctx, nodes); err != nil {
			unread(resource.Document.Named(etcd.Document(in.Members.Roster().Input)), err)
		} else {
			in.OnlineAgents = snapshot.Is(online)
		}
	}
	for _, vpc := range slices.Sorted(maps.Keys(in.Snapshot.Networks)) {
		if network := in.Snapshot.Networks[vpc]; network != nil {
			if err := t.cloud.AddSubnetPaths(ctx, vpc, network); err != nil {
				unread(resource.VPC.Named(vpc), err)
			}
		}
	}
	in.Snapshot.PrefixLists = readEach(ctx, resource.PrefixList, in.PrefixListIDs(), t.cloud.PrefixList, unread)
	in.Snapshot.HostedZones = readEach(ctx, resource.HostedZone, in.ZoneIDs(), t.cloud.HostedZone, unread)
}

func readEach[T any](ctx context.Context, kind resource.Kind, ids []string, read func(context.Context, string) (T, error), unread func(resource.ID, error)) map[string]T {
	found := map[string]T{}
	for _, id := range ids {
		if value, err := read(ctx, id); err != nil {
			unread(kind.Named(id), err)
		} else {
			found[id] = value
		}
	}
	return found
}

func printDiagnosis(s *term.Screen, d doctor.Diagnosis, connected bool) {
	var broken []doctor.Link
	notes := 0
	for _, l := range d.All() {
		label := func(state string) string { return fmt.Sprintf("%-7s %-13s ", state, l.Name) }
		switch l.State {
		case doctor.OK:
			s.Wrap(term.Green, label("ok"), l.Resource.String()+": "+l.Detail)
		case doctor.Note:
			notes++
			s.Wrap(term.Yellow, label("note"), l.Resource.String()+": "+l.Detail)
		case doctor.Broken:
			if !slices.ContainsFunc(broken, func(shown doctor.Link) bool { return shown.Name == l.Name && shown.Resource == l.Resource }) {
				s.Wrap(term.Red, label("BROKEN"), l.Resource.String())
			}
			broken = append(broken, l)
		}
	}
	for i, l := range broken {
		if i == 0 || l.Remedy != broken[i-1].Remedy {
			s.Line("")
		}
		s.Wrap(term.Red, "Cause: ", l.Resource.String()+": "+strings.ReplaceAll(l.Detail, "\n", "; "))
		if i == len(broken)-1 || l.Remedy != broken[i+1].Remedy {
			printRemedy(s, l.Remedy)
		}
	}
	if !d.Fine {
		return
	}
	s.Line("")
	if notes > 0 {
		s.Paint(term.Green, "AWS is fine for cluster %s, with %s.", d.Cluster, term.Count(notes, "note"))
	} else {
		s.Paint(term.Green, "AWS is fine for cluster %s.", d.Cluster)
	}
	if !connected {
		s.Wrap(term.Plain, "", "If a client still fails, run this on its machine with --connect, which also tries DNS, TCP, the certificate and /readyz.")
	}
}

// printRemedy gives a command a line of its own, so that it can be copied whole.
func printRemedy(s *term.Screen, remedy string) {
	const run = "run: "
	advice, command, found := strings.Cut(remedy, run)
	if !found {
		s.Wrap(term.Bold, "To mend it: ", remedy)
		return
	}
	s.Wrap(term.Bold, "To mend it: ", advice+strings.TrimSpace(run))
	s.Paint(term.Bold, "  %s", command)
}
