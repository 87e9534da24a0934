package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"

	"github.com/fairlead/fairlead/pkg/activity"
	"github.com/fairlead/fairlead/pkg/awsclient"
	"github.com/fairlead/fairlead/pkg/cli/logs"
	"github.com/fairlead/fairlead/pkg/cli/term"
	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/plan"
	"github.com/fairlead/fairlead/pkg/reconcile"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/spec"
	"github.com/fairlead/fairlead/pkg/store"
)

func loadAWS(ctx context.Context, profile, region string) (aws.Config, error) {
	return config.LoadDefaultConfig(ctx, config.WithSharedConfigProfile(profile), config.WithRegion(region))
}

// account is a deployment, reached with the operator's credentials.
type account struct {
	*app
	id     names.Deployment
	where  string // the region in use
	config aws.Config
	engine *reconcile.Engine
	store  *store.Store
	cloud  *awsclient.Client
	logs   *logs.Client
}

func (a *app) connect(ctx context.Context) (*account, error) {
	id, err := names.ParseDeployment(cmp.Or(a.deployment, a.getenv(names.DeploymentVariable)))
	if err != nil {
		return nil, err
	}
	cfg, err := a.loadAWS(ctx, a.profile, a.region)
	if err != nil {
		return nil, fmt.Errorf("AWS settings: %w", err)
	}
	if cfg.Region == "" {
		return nil, errors.New("no AWS region is set; give --region, or set AWS_REGION")
	}
	return &account{
		app: a, id: id, where: cfg.Region, config: cfg, engine: reconcile.New(cfg, id, slog.New(slog.DiscardHandler)).WithRecorder(activity.RecorderFunc(a.showAction)),
		store: store.New(awsclient.Configure(cfg), id), cloud: awsclient.New(awsclient.Configure(cfg), id), logs: logs.New(cfg),
	}, nil
}

// target is the cluster that a command acts on.
type target struct {
	*account
	cluster names.Cluster
}

func (c *account) target(cluster string) target {
	return target{c, names.Cluster{Deployment: c.id, Name: cluster}}
}

func (t target) path(folder names.Folder, within ...string) string {
	return t.id.Parameter(folder, append([]string{t.cluster.Name}, within...)...)
}

// command is a command line for this cluster that reaches the same account as this run.
func (t target) command(verb string, flags ...string) string {
	if t.profile != "" {
		flags = append(flags, "--profile", t.profile)
	}
	if t.region != "" {
		flags = append(flags, "--region", t.region)
	}
	if before, after, dashed := strings.Cut(t.cluster.Command(verb), " -- "); dashed && len(flags) > 0 {
		return before + " " + names.Shell(flags...) + " -- " + after // nothing after -- is a flag
	}
	return t.cluster.Command(verb, flags...)
}

// storedSpecs are a cluster's spec as an operator last wrote it, and as Fairlead last accepted it.
type storedSpecs struct {
	source, accepted store.Parameter
	// effective is the spec that Fairlead follows, or is about to. Its text is nil if neither is valid.
	effective spec.Spec
	text      []byte
	// For these two, see reconcile.Specs.
	approved bool
	held     *finding.Finding
}

func (t target) specs(ctx context.Context) (storedSpecs, error) {
	found, err := t.engine.Specs(ctx, t.cluster.Name)
	if err != nil {
		return storedSpecs{}, failed("reading the spec", err)
	}
	return storedSpecsOf(found[0]), nil
}

func storedSpecsOf(s reconcile.Specs) storedSpecs {
	return storedSpecs{s.Stored, s.Accepted, s.Effective, s.Text, s.Approved, s.Held}
}

func (s storedSpecs) none() bool { return s.source.Text+s.accepted.Text == "" }

// noSpec names the region and the deployment, because a wrong one is the usual cause.
func (t target) noSpec() error {
	return fmt.Errorf("cluster %s has no spec: there is no parameter %s in %s\ncheck the name, --region and --deployment; a new cluster's spec is given with -f FILE",
		t.cluster.Name, t.path(names.Specs), t.where)
}

// look plans the cluster with this text, or with the spec in effect if text is nil. Some of its reads may have failed.
func (t target) look(ctx context.Context, text []byte) (reconcile.Preview, error) {
	p, err := t.engine.Preview(ctx, t.cluster.Name, text)
	if _, invalid := errors.AsType[spec.Problems](err); invalid {
		return p, fmt.Errorf("the spec at %s is not valid, and no earlier one was accepted:\n%w", t.path(names.Specs), err)
	} else if errors.Is(err, reconcile.ErrNoSpec) {
		return p, t.noSpec()
	}
	return p, failed("reading the cluster's parameters", err)
}

// preview is a look in which every read succeeded: after a failed read, a missing action would pass for no change.
func (t target) preview(ctx context.Context, text []byte) (reconcile.Preview, error) {
	t.err.Transient("reading AWS for cluster " + t.cluster.Name)
	defer t.err.Transient("")
	p, err := t.look(ctx, text)
	return p, cmp.Or(err, readsFailed(p.Failures))
}

func readsFailed(failures []awsclient.Failure) error {
	if len(failures) == 0 {
		return nil
	}
	var errs []error
	for _, f := range failures {
		errs = append(errs, failed(f.Resource.String(), f.Err))
	}
	return fmt.Errorf("not everything could be read from AWS:\n%w", errors.Join(errs...))
}

func (c *account) statuses(ctx context.Context, clusters ...string) ([]reconcile.Status, error) {
	all, err := c.engine.Statuses(ctx, clusters...)
	if store.NoTable(err) {
		return nil, callError{fmt.Sprintf("there is no table %s in %s, so Fairlead is not deployed there under that name; check --region and --deployment", c.id.Table(), c.where), err}
	}
	return all, failed("reading the status", err)
}

func (t target) status(ctx context.Context) (reconcile.Status, error) {
	all, err := t.statuses(ctx, t.cluster.Name)
	if err != nil {
		return reconcile.Status{}, err
	}
	return all[0], nil
}

// write stores a spec, or deletes it if text is nil, unless someone has written it since it was seen.
func (t target) write(ctx context.Context, seen store.Revision, text []byte) (store.Revision, error) {
	revision, err := t.store.Replace(ctx, t.path(names.Specs), seen, string(text))
	if errors.Is(err, store.ErrChanged) {
		return revision, fmt.Errorf("%s has changed since the plan was made, so it was left alone; run the command again for a new plan", t.path(names.Specs))
	}
	return revision, failed("writing "+t.path(names.Specs), err)
}

func (c *account) tag(ctx context.Context, taggings []resource.Tagging, to *term.Screen) error {
	for _, t := range taggings {
		if err := c.cloud.Tag(ctx, t); err != nil {
			return failed("tagging "+t.Resource.String(), err)
		}
		to.Line("Tagged %s: %s", t.Resource, plan.Pairs(t.Tags))
	}
	return nil
}

// callError is a failed call to AWS, in plain words.
type callError struct {
	text  string
	cause error
}

func (e callError) Error() string { return e.text }
func (e callError) Unwrap() error { return e.cause }

func failed(doing string, err error) error {
	if err == nil {
		return nil
	}
	return callError{doing + ": " + awsclient.Explain(err), err}
}
