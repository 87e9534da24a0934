package selftest

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"log/slog"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/smithy-go"

	"github.com/fairlead/fairlead/pkg/awsclient"
	"github.com/fairlead/fairlead/pkg/cli/logs"
	"github.com/fairlead/fairlead/pkg/cli/term"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/reconcile"
	"github.com/fairlead/fairlead/pkg/store"
)

const (
	clusterPrefix = "selftest-"
	pollEvery     = 10 * time.Second
)

// stackName is also the name of the run's Auto Scaling group.
func stackName(d names.Deployment, cluster string) string { return string(d) + "-" + cluster }

// Tester runs self-tests of one deployment.
type Tester struct {
	Deployment names.Deployment
	// InstanceType must be one for arm64, as the image is.
	InstanceType string
	region       string
	progress     *term.Screen

	engine  *reconcile.Engine
	store   *store.Store
	logs    *logs.Client
	stacks  *cloudformation.Client
	scaling *autoscaling.Client
	ec2     *ec2.Client
	elb     *elb.Client
}

// New makes a tester that shows its progress on the screen.
func New(cfg aws.Config, d names.Deployment, progress *term.Screen) Tester {
	return Tester{
		Deployment: d, region: cfg.Region, progress: progress,
		engine: reconcile.New(cfg, d, slog.New(slog.DiscardHandler)), store: store.New(awsclient.Configure(cfg), d), logs: logs.New(cfg),
		stacks: cloudformation.NewFromConfig(cfg), scaling: autoscaling.NewFromConfig(cfg), ec2: ec2.NewFromConfig(cfg), elb: elb.NewFromConfig(cfg),
	}
}

// run is one throwaway cluster.
type run struct {
	Tester
	cluster, stack, client string
	// specStored is set before the write, since one whose reply is lost may have been made.
	specStored bool
	status     reconcile.Status
	seen       observations
}

func (t Tester) runOf(cluster string) *run {
	return &run{Tester: t, cluster: cluster, stack: stackName(t.Deployment, cluster)}
}

func (t Tester) newRun() *run {
	id := make([]byte, 4)
	_, _ = rand.Read(id) // it never fails
	return t.runOf(clusterPrefix + hex.EncodeToString(id))
}

// await polls. A fault that may pass does not end an hour's work.
func (r *run) await(ctx context.Context, limit time.Duration, what string, done func() (bool, error)) error {
	return r.progress.Await(ctx, limit, pollEvery, func(ctx context.Context) (term.Progress, error) {
		ok, err := done()
		if _, isCall := errors.AsType[*smithy.OperationError](err); isCall && ctx.Err() == nil && awsclient.Transient(err) {
			ok, err = false, nil
		}
		return term.Progress{Done: ok, WaitingFor: what}, err
	})
}

// look reads the cluster's status, and the client's totals once there is a client.
func (r *run) look(ctx context.Context) error {
	statuses, err := r.engine.Statuses(ctx, r.cluster)
	if err != nil {
		return err
	}
	if statuses[0].Checked.After(r.status.Checked) {
		r.status = statuses[0]
		r.seen.statusWrites++
	}
	if r.client == "" {
		return nil
	}
	out, err := r.ec2.GetConsoleOutput(ctx, &ec2.GetConsoleOutputInput{InstanceId: &r.client, Latest: new(true)})
	if err != nil {
		return err
	}
	console, err := base64.StdEncoding.DecodeString(aws.ToString(out.Output))
	if latest := latestTotals(string(console)); latest.At > r.seen.client.At {
		r.seen.client = latest
	}
	return err
}

// until looks again and again until something holds.
func (r *run) until(ctx context.Context, limit time.Duration, what string, holds func() bool) error {
	start := time.Now()
	err := r.await(ctx, limit, what, func() (bool, error) {
		err := r.look(ctx)
		return err == nil && holds(), err
	})
	if err != nil && time.Since(start) >= limit {
		return timeout{err}
	}
	return err
}

// timeout is a wait for Fairlead that ran out of time, which the cluster's status may explain.
type timeout struct{ error }
