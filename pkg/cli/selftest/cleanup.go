package selftest

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/fairlead/fairlead/pkg/awsclient"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/reconcile"
	"github.com/fairlead/fairlead/pkg/store"
)

var clusterName = regexp.MustCompile("^" + clusterPrefix + "[0-9a-f]{8}$")

// Leftovers lists the clusters of self-tests that still have a stack or a spec.
func (t Tester) Leftovers(ctx context.Context) (clusters []string, err error) {
	stacks, err := t.stackNames(ctx)
	if err != nil {
		return nil, err
	}
	for _, stack := range stacks {
		if cluster, ok := strings.CutPrefix(stack, stackName(t.Deployment, "")); ok && clusterName.MatchString(cluster) {
			clusters = append(clusters, cluster)
		}
	}
	for _, folder := range []names.Folder{names.Specs, names.Accepted} {
		specs, err := t.store.List(ctx, folder)
		if err != nil {
			return nil, err
		}
		for cluster, spec := range specs {
			if clusterName.MatchString(cluster) && strings.HasPrefix(spec.Text, specHeading) {
				clusters = append(clusters, cluster)
			}
		}
	}
	slices.Sort(clusters)
	return slices.Compact(clusters), nil
}

// CleanUp removes all that is left of one of the Leftovers.
func (t Tester) CleanUp(ctx context.Context, cluster string) error {
	r := t.runOf(cluster)
	r.specStored = true
	return r.cleanUp(ctx)
}

// cleanUp removes the balancer first, since it would hold the VPC. The stack goes even if that fails, to end the instances.
func (r *run) cleanUp(ctx context.Context) error {
	var err error
	if r.specStored {
		err = r.tearDown(ctx)
	}
	return errors.Join(err, r.deleteStack(ctx))
}

// tearDown runs the passes here, because the functions may be what is broken.
func (r *run) tearDown(ctx context.Context) error {
	path := r.Deployment.Parameter(names.Specs, r.cluster)
	if _, err := r.store.Put(ctx, path, specText(r.stack, "state: absent")); err != nil {
		return err
	}
	pass := func(done func(reconcile.Status, error) bool) func() (bool, error) {
		return func() (bool, error) {
			status, err := r.engine.Pass(ctx, r.cluster)
			if errors.Is(err, store.ErrHeld) || errors.Is(err, awsclient.ErrOutOfTime) || errors.Is(err, reconcile.ErrNoSpec) {
				return done(status, err), nil
			}
			return done(status, err), err
		}
	}
	if err := r.await(ctx, 25*time.Minute, "the balancer to be deleted", pass(func(s reconcile.Status, _ error) bool { return s.Finished })); err != nil {
		return err
	}
	if _, err := r.store.Put(ctx, path, ""); err != nil {
		return err
	}
	// A pass that finds no spec deletes the status.
	return r.await(ctx, 5*time.Minute, "the spec to be gone", pass(func(_ reconcile.Status, err error) bool { return errors.Is(err, reconcile.ErrNoSpec) }))
}
