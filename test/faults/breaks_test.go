package faults

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	ddbtypes "github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	ssmtypes "github.com/aws/aws-sdk-go-v2/service/ssm/types"
	"github.com/aws/smithy-go/middleware"

	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/faults/promise"
	"github.com/fairlead/fairlead/test/rig"
)

// deliberateBreak makes the product misbehave, from outside it. The simulator, and so the checker, still see the truth.
type deliberateBreak struct {
	name   string
	breaks promise.Promise
	// says is part of the breach's text, where the promise has several checks and a certain one must see it.
	says string
	// in are the stories worth trying; none means all.
	in []theme
	// first is the seed to try first, which saves the search while that seed still shows the break.
	first uint64
	// plot, if given, is played in place of the seed's theme, for a break that few seeds would meet.
	plot func(*story)
	// ignores says which events the functions drop.
	ignores func(payload []byte) bool
	// skips says which calls are not sent, by giving a made-up answer.
	skips func(input any) (output any)
	// request edits a call before it is sent, and reply what the product is told.
	request func(input any)
	reply   func(r *reply)
}

type reply struct {
	input, output any
	err           error
	// giveUp ends the invocation.
	giveUp func()
}

var deliberateBreaks = []deliberateBreak{
	{name: "sweeps do nothing", breaks: promise.EventsAreHints, ignores: func(payload []byte) bool {
		return bytes.Contains(payload, []byte("Scheduled Event"))
	}},
	{name: "a draining target counts as gone", breaks: promise.DrainBeforeRelease, reply: hideDraining},
	{name: "a draining target counts as gone, and clients notice", breaks: promise.NoFailedConnection, reply: hideDraining},
	{name: "a registered target counts as healthy", breaks: promise.MakeBeforeBreak, reply: func(r *reply) {
		if out, ok := r.output.(*elb.DescribeTargetHealthOutput); ok {
			for _, d := range out.TargetHealthDescriptions {
				if d.TargetHealth.State == "initial" || d.TargetHealth.State == "unused" {
					d.TargetHealth.State = "healthy"
				}
			}
		}
	}},
	{name: "a failed read of targets is an empty list", breaks: promise.FailedIsNotEmpty, plot: replaceANodeWhile(func(s *story) {
		s.whenFaultsStop(s.Intercept(failOn(sim.ErrUnavailable, "DescribeTargetHealth")))
	}), reply: func(r *reply) {
		if _, ok := r.input.(*elb.DescribeTargetHealthInput); ok && r.err != nil {
			r.output, r.err = &elb.DescribeTargetHealthOutput{}, nil
		}
	}},
	{name: "a name proves ownership", first: 16, breaks: promise.OnlyOurs, reply: func(r *reply) {
		if out, ok := r.output.(*elb.DescribeTagsOutput); ok {
			for i, d := range out.TagDescriptions {
				if strings.Contains(*d.ResourceArn, "/taken/") {
					out.TagDescriptions[i].Tags = []elbtypes.Tag{
						{Key: new(names.TagDeployment), Value: new(string(names.Default))},
						{Key: new(names.TagCluster), Value: new(rig.Cluster)}, {Key: new(names.TagBalancer), Value: new("extra")},
					}
				}
			}
		}
	}},
	{name: "nothing is done without the table", breaks: promise.MembershipStandsAlone, plot: replaceANodeWhile((*story).takeTableDown), reply: func(r *reply) {
		if _, ok := r.input.(*dynamodb.BatchGetItemInput); ok && r.err != nil {
			r.giveUp()
		}
	}},
	{name: "attributes are written on every pass", breaks: promise.ConvergedMeansSilent, reply: func(r *reply) {
		if out, ok := r.output.(*elb.DescribeLoadBalancerAttributesOutput); ok {
			out.Attributes = nil
		}
	}},
	{name: "a hold with no start began long ago", first: 20, breaks: promise.StopAnywhere, in: []theme{classicMigration, nlbMigration}, request: func(input any) {
		editItem(input, "holds#", func(body string) string { return holdStart.ReplaceAllString(body, `${1}1999`) })
	}},
	{name: "hooks abandon when nobody answers", breaks: promise.FailSafe, request: func(input any) {
		if in, ok := input.(*autoscaling.PutLifecycleHookInput); ok {
			in.DefaultResult = nil
		}
	}},
	{name: "findings are left out of the status", breaks: promise.NothingIsSilent, request: func(input any) {
		editItem(input, "status#", func(body string) string { return strings.Replace(body, `"findings"`, `"hidden"`, 1) })
	}},
	{name: "no heartbeat is sent", first: 16, breaks: promise.DrainBeforeRelease, says: "while Fairlead was running", in: []theme{badImage}, skips: func(input any) any {
		if _, ok := input.(*autoscaling.RecordLifecycleActionHeartbeatInput); ok {
			return &autoscaling.RecordLifecycleActionHeartbeatOutput{}
		}
		return nil
	}},
	misreadSpec(deliberateBreak{name: "the last node is held for 2 minutes", first: 17, breaks: promise.DrainBeforeRelease, says: "released", in: []theme{badImage}},
		`"lastNodeHold":28800`, `"lastNodeHold":120 `),
	{name: "Spot notices are ignored", first: 64, breaks: promise.DrainBeforeRelease, says: "Spot notice", in: []theme{goodRoll}, ignores: func(payload []byte) bool {
		return bytes.Contains(payload, []byte("Spot Instance Interruption"))
	}},
	{name: "there always seems to be a healthy target", first: 44, breaks: promise.NothingIsSilent, says: "of being down", in: []theme{outage}, reply: func(r *reply) {
		if out, ok := r.output.(*elb.DescribeTargetHealthOutput); ok {
			out.TargetHealthDescriptions = append(out.TargetHealthDescriptions, healthyStranger)
		}
	}},
	{name: "health that can't be read is taken to be good", first: 144, breaks: promise.NothingIsSilent, says: "can't be read", in: []theme{outage}, reply: func(r *reply) {
		if in, ok := r.input.(*elb.DescribeTargetHealthInput); ok && r.err == nil {
			lastHealth.Store(*in.TargetGroupArn, r.output)
		} else if ok {
			if last, seen := lastHealth.Load(*in.TargetGroupArn); seen {
				r.output, r.err = last, nil
			}
		}
	}},
	misreadSpec(deliberateBreak{name: "a hung node pages late", first: 69, breaks: promise.NothingIsSilent, says: "being unhealthy", in: []theme{outage}},
		`"launchTimeout":`, `"launchTimeout":3`),
	{name: "the floor is always 0", first: 41, breaks: promise.BadChangeStops, says: "floor", in: []theme{badImage, goodRoll}, reply: setDesiredCapacity(1)},
	{name: "the floor is never met", first: 13, breaks: promise.BadChangeStops, says: "is stuck", in: []theme{goodRoll}, reply: setDesiredCapacity(15)},
	{name: "refreshes are not seen", first: 16, breaks: promise.BadChangeStops, says: "let a refresh go on", in: []theme{badImage}, reply: func(r *reply) {
		if out, ok := r.output.(*autoscaling.DescribeInstanceRefreshesOutput); ok {
			out.InstanceRefreshes = nil
		}
	}},
	misreadSpec(deliberateBreak{name: "a stalled roll pages late", first: 67, breaks: promise.BadChangeStops, says: "a roll stalled", in: []theme{badImage}},
		`"launchTimeout":240`, `"launchTimeout":2400 `),
	{name: "every edit passes for approved", first: 93, breaks: promise.BadChangeStops, says: "no approval", in: []theme{slip}, reply: approveEverything()},
	{name: "every edit passes for approved, and clients notice", first: 10, breaks: promise.NoFailedConnection, says: "does not admit the client", in: []theme{edits}, reply: approveEverything()},
	{name: "every edit is held", first: 36, breaks: promise.EventsAreHints, says: "has not been accepted", in: []theme{churn, edits}, reply: holdEverything},
	{name: "a check passes for an eviction", breaks: promise.BadChangeStops, says: "still has one of etcd's", in: []theme{etcdSteps}, reply: func(r *reply) {
		if out, ok := r.output.(*ssm.ListCommandInvocationsOutput); ok {
			for i, c := range out.CommandInvocations {
				out.CommandInvocations[i].Comment = new(strings.Replace(*c.Comment, "check drained", "evict drained", 1))
			}
		}
	}},
	{name: "a repair ends the wrong node", first: 8, breaks: promise.BadChangeStops, says: "which is healthy", plot: rollBesideNodesThatHang, reply: swapHealth},
	{name: "the last repair is forgotten", breaks: promise.BadChangeStops, says: "within the hour", plot: rollBesideNodesThatHang, request: func(input any) {
		if in, ok := input.(*ssm.PutParameterInput); ok {
			in.Value = new(strings.Replace(*in.Value, `"lastRepair"`, `"forgotten"`, 1))
		}
	}},
	{name: "a snapshot is only said to be made", breaks: promise.BadChangeStops, says: "no snapshot", plot: scaleEtcdToZero, reply: func(r *reply) {
		if out, ok := r.output.(*ec2.DescribeSnapshotsOutput); ok {
			for i := range out.Snapshots {
				out.Snapshots[i].State = "completed"
			}
		}
	}},
	{name: "a stopped instance passes for terminated", breaks: promise.BadChangeStops, says: "was evicted while", plot: stopANodeInStandby, reply: func(r *reply) {
		if out, ok := r.output.(*ec2.DescribeInstancesOutput); ok {
			for _, reservation := range out.Reservations {
				if state := reservation.Instances[0].State; state.Name == "stopped" {
					state.Name = "terminated"
				}
			}
		}
	}},
}

func parameterIn(r *reply, folder names.Folder) *ssmtypes.Parameter {
	if out, ok := r.output.(*ssm.GetParametersOutput); ok {
		for i, p := range out.Parameters {
			if *p.Name == names.Default.Parameter(folder, rig.Cluster) {
				return &out.Parameters[i]
			}
		}
	}
	return nil
}

// approveEverything shows an approval of whichever spec was read last.
func approveEverything() func(*reply) {
	var last atomic.Pointer[string]
	return func(r *reply) {
		if stored := parameterIn(r, names.Specs); stored != nil {
			last.Store(stored.Value)
		}
		if approval := parameterIn(r, names.Approved); approval != nil {
			approval.Value = new(names.Approval(*last.Load()))
		}
	}
}

// holdEverything shows a ledger that says that the stored spec has been found to cut traffic.
func holdEverything(r *reply) {
	stored, accepted, ledger := parameterIn(r, names.Specs), parameterIn(r, names.Accepted), parameterIn(r, names.Ledgers)
	if stored != nil && accepted != nil && ledger != nil && *stored.Value != *accepted.Value {
		ledger.Value = new(fmt.Sprintf(`%s,"held":{"version":%d,"modified":%q,"cause":"it is an edit"}}`,
			strings.TrimSuffix(*ledger.Value, "}"), stored.Version, stored.LastModifiedDate.Format(time.RFC3339Nano)))
	}
}

func replaceANodeWhile(fault func(*story)) func(*story) {
	return func(s *story) {
		s.drawTimings()
		s.startServing(nil)
		fault(s)
		s.Replace(s.Members(rig.Group, "InService")[0].ID)
		time.Sleep(6 * time.Minute)
	}
}

var healthyStranger = elbtypes.TargetHealthDescription{
	Target: &elbtypes.TargetDescription{Id: new("i-0123456789abcdef0"), Port: new(int32(6443))}, TargetHealth: &elbtypes.TargetHealth{State: "healthy"},
}

// swapHealth shows a healthy target in place of the one that is not.
func swapHealth(r *reply) {
	if out, ok := r.output.(*elb.DescribeTargetHealthOutput); ok && len(out.TargetHealthDescriptions) >= 3 {
		targets := out.TargetHealthDescriptions
		targets[1].TargetHealth, targets[2].TargetHealth = targets[2].TargetHealth, targets[1].TargetHealth
	}
}

func setDesiredCapacity(size int32) func(*reply) {
	return func(r *reply) {
		if out, ok := r.output.(*autoscaling.DescribeAutoScalingGroupsOutput); ok {
			for i := range out.AutoScalingGroups {
				out.AutoScalingGroups[i].DesiredCapacity = &size
			}
		}
	}
}

// misreadSpec has the product read one setting wrongly. The copy that it accepts is stored as it was written.
func misreadSpec(b deliberateBreak, written, read string) deliberateBreak {
	b.reply = func(r *reply) {
		var parameters []ssmtypes.Parameter
		switch out := r.output.(type) {
		case *ssm.GetParametersOutput:
			parameters = out.Parameters
		case *ssm.GetParametersByPathOutput:
			parameters = out.Parameters
		}
		for i, p := range parameters {
			parameters[i].Value = new(strings.Replace(*p.Value, written, read, 1))
		}
	}
	b.request = func(input any) {
		if in, ok := input.(*ssm.PutParameterInput); ok {
			in.Value = new(strings.Replace(*in.Value, read, written, 1))
		}
	}
	return b
}

var holdStart = regexp.MustCompile(`("migration/[^"]*":")2000`)

func hideDraining(r *reply) {
	if out, ok := r.output.(*elb.DescribeTargetHealthOutput); ok {
		out.TargetHealthDescriptions = slices.DeleteFunc(out.TargetHealthDescriptions, func(d elbtypes.TargetHealthDescription) bool {
			return d.TargetHealth.State == "draining"
		})
	}
}

func editItem(input any, prefix string, edit func(body string) string) {
	if in, ok := input.(*dynamodb.PutItemInput); ok && strings.HasPrefix(in.Item[names.TableKey].(*ddbtypes.AttributeValueMemberS).Value, prefix) {
		in.Item["body"] = &ddbtypes.AttributeValueMemberS{Value: edit(in.Item["body"].(*ddbtypes.AttributeValueMemberS).Value)}
	}
}

type giveUpKey struct{}

func (f deliberateBreak) wrap(handler sim.Handler) sim.Handler {
	return func(ctx context.Context, payload json.RawMessage) error {
		if f.ignores != nil && f.ignores(payload) {
			return nil
		}
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		return handler(context.WithValue(ctx, giveUpKey{}, cancel), payload)
	}
}

func (f deliberateBreak) config(cfg aws.Config) aws.Config {
	tamper := func(ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler) (middleware.InitializeOutput, middleware.Metadata, error) {
		if f.skips != nil {
			if output := f.skips(in.Parameters); output != nil {
				return middleware.InitializeOutput{Result: output}, middleware.Metadata{}, nil
			}
		}
		if f.request != nil {
			f.request(in.Parameters)
		}
		out, metadata, err := next.HandleInitialize(ctx, in)
		r := reply{in.Parameters, out.Result, err, ctx.Value(giveUpKey{}).(context.CancelFunc)}
		if f.reply != nil {
			f.reply(&r)
		}
		return middleware.InitializeOutput{Result: r.output}, metadata, r.err
	}
	cfg.APIOptions = append(slices.Clone(cfg.APIOptions), func(stack *middleware.Stack) error {
		return stack.Initialize.Add(middleware.InitializeMiddlewareFunc("DeliberateBreak", tamper), middleware.Before)
	})
	return cfg
}

// The seeds are among those that TestSeeds passes, so what is caught here is the break's doing.
func TestEachPromiseCatchesADeliberateBreak(t *testing.T) {
	for p := promise.NoFailedConnection; p <= promise.BadChangeStops; p++ {
		if !slices.ContainsFunc(deliberateBreaks, func(f deliberateBreak) bool { return f.breaks == p }) {
			t.Errorf("nothing breaks promise %q", p)
		}
	}
	for _, f := range deliberateBreaks {
		t.Run(f.name, func(t *testing.T) {
			t.Parallel()
			plot := f.plot
			if plot == nil {
				plot = (*story).playTheme
			}
			for try := range uint64(usualSeeds) {
				seed := (max(f.first, 1)-1+try)%usualSeeds + 1
				if len(f.in) > 0 && !slices.Contains(f.in, themeOf(seed)) {
					continue
				}
				var breaches []promise.Breach
				rig.Run(t, seed, func(r *rig.Rig) {
					r.Redeploy(f.config, f.wrap)
					breaches = play(r, seed, plot).breaches
				})
				if at := slices.IndexFunc(breaches, func(b promise.Breach) bool { return b.Promise == f.breaks && strings.Contains(b.Text, f.says) }); at >= 0 {
					t.Logf("seed %d: %s", seed, breaches[at])
					return
				}
			}
			t.Errorf("no seed up to %d broke promise %q", usualSeeds, f.breaks)
		})
	}
}

// lastHealth has the last good reply for each target group, by ARN.
var lastHealth sync.Map
