package awsclient

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	ssmtypes "github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"github.com/fairlead/fairlead/pkg/plan"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/steps"
)

// commands reads the steps that have lately been sent to some nodes, and which of their SSM agents are online.
// It lists by node, because other clusters use the same document. A node whose list fails is left out.
func (c *Client) commands(ctx context.Context, document string, nodes []string, f *failures) (out snapshot.Commands) {
	lists, errs := make([]steps.Log, len(nodes)), make([]error, len(nodes))
	var err error
	reads := []func(){func() { out.Online, err = c.OnlineAgents(ctx, nodes) }}
	for i, node := range nodes {
		reads = append(reads, func() { lists[i], errs[i] = c.CommandsOn(ctx, document, node) })
	}
	together(reads...)
	if Denied(cmp.Or(err, cmp.Or(errs...))) {
		return snapshot.Commands{Denied: true}
	}
	if f.ok(resource.Document.Named(document), cmp.Or(err, cmp.Or(errs...))); err != nil {
		return snapshot.Commands{}
	}
	for i, node := range nodes {
		if errs[i] != nil {
			out.Unread = append(out.Unread, node)
		} else {
			out.Value, out.OK = append(out.Value, lists[i]...), true
		}
	}
	slices.SortStableFunc(out.Value, func(a, b steps.Command) int { return a.Sent.Compare(b.Sent) })
	return out
}

// NotGranted reports whether a step was refused because its document is missing, or IAM does not allow it.
func NotGranted(err error) bool { return Denied(err) || code(err) == "InvalidDocument" }

// OnlineAgents lists the instances whose SSM agent has been heard from in the last few minutes.
func (c *Client) OnlineAgents(ctx context.Context, instances []string) (online []string, err error) {
	err = chunks(instances, 50, func(chunk []string) error {
		input := &ssm.DescribeInstanceInformationInput{
			Filters: []ssmtypes.InstanceInformationStringFilter{{Key: aws.String("InstanceIds"), Values: chunk}}, MaxResults: aws.Int32(50),
		}
		return pages(ctx, ssm.NewDescribeInstanceInformationPaginator(c.ssm, input), func(page *ssm.DescribeInstanceInformationOutput) {
			for _, agent := range page.InstanceInformationList {
				if agent.PingStatus == ssmtypes.PingStatusOnline {
					online = append(online, aws.ToString(agent.InstanceId))
				}
			}
		})
	})
	return online, err
}

// CommandsOn lists the steps that have lately been sent to one node.
func (c *Client) CommandsOn(ctx context.Context, document, node string) (log steps.Log, err error) {
	input := &ssm.ListCommandInvocationsInput{InstanceId: &node, Details: true, MaxResults: aws.Int32(50), Filters: []ssmtypes.CommandFilter{
		{Key: ssmtypes.CommandFilterKeyDocumentName, Value: &document},
		{Key: ssmtypes.CommandFilterKeyInvokedAfter, Value: aws.String(time.Now().Add(-steps.History).UTC().Format(time.RFC3339))},
	}}
	err = pages(ctx, ssm.NewListCommandInvocationsPaginator(c.ssm, input), func(page *ssm.ListCommandInvocationsOutput) {
		for _, invocation := range page.CommandInvocations {
			if step, ours := steps.ParseComment(aws.ToString(invocation.Comment)); ours {
				log = append(log, command(step, invocation))
			}
		}
	})
	return log, err
}

// command goes by Status, since StatusDetails is spelled with spaces in AWS's documents and without in its answers.
func command(step steps.Step, in ssmtypes.CommandInvocation) steps.Command {
	c := steps.Command{Step: step, On: aws.ToString(in.InstanceId), Sent: aws.ToTime(in.RequestedDateTime), Status: aws.ToString(in.StatusDetails)}
	switch in.Status {
	case ssmtypes.CommandInvocationStatusPending, ssmtypes.CommandInvocationStatusInProgress,
		ssmtypes.CommandInvocationStatusDelayed, ssmtypes.CommandInvocationStatusCancelling:
		return c
	case ssmtypes.CommandInvocationStatusSuccess:
		c.Outcome = steps.Done
	default:
		c.Outcome = steps.Failed
	}
	for _, plugin := range in.CommandPlugins {
		c.Output, c.Ended = c.Output+aws.ToString(plugin.Output), aws.ToTime(plugin.ResponseFinishDateTime)
		if plugin.ResponseCode == steps.ExitNotYet {
			c.Outcome = steps.NotYet
		}
	}
	return c
}

func (c *Client) runStep(ctx context.Context, a plan.RunStep) error {
	_, err := c.ssm.SendCommand(ctx, &ssm.SendCommandInput{
		DocumentName: &a.Document, InstanceIds: []string{a.On}, Comment: aws.String(a.Step.Comment()),
		Parameters: a.Step.Parameters(a.Addresses), TimeoutSeconds: seconds(steps.StartWithin),
	})
	return err
}
