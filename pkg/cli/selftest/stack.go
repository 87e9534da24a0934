package selftest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/smithy-go"
)

// emptyAfter is when the scheduled action ends the nodes of a run that nobody cleaned up.
const emptyAfter = 3 * time.Hour

func (r *run) createStack(ctx context.Context) (vpc string, err error) {
	_, err = r.stacks.CreateStack(ctx, &cloudformation.CreateStackInput{
		StackName: &r.stack, TemplateBody: new(Template()), ClientRequestToken: &r.stack,
		Parameters: []types.Parameter{
			{ParameterKey: new("Deployment"), ParameterValue: new(string(r.Deployment))},
			{ParameterKey: new("InstanceType"), ParameterValue: &r.InstanceType},
			{ParameterKey: new("EmptyAt"), ParameterValue: new(time.Now().Add(emptyAfter).UTC().Format(time.RFC3339))},
		},
	})
	if err != nil {
		return "", err
	}
	return r.awaitOutput(ctx, "the VPC and the Auto Scaling group", "Vpc")
}

func (r *run) addClient(ctx context.Context, endpoint string) (instance string, err error) {
	_, err = r.stacks.UpdateStack(ctx, &cloudformation.UpdateStackInput{
		StackName: &r.stack, UsePreviousTemplate: new(true), ClientRequestToken: new(r.stack + "-client"),
		Parameters: []types.Parameter{
			{ParameterKey: new("Deployment"), UsePreviousValue: new(true)},
			{ParameterKey: new("InstanceType"), UsePreviousValue: new(true)},
			{ParameterKey: new("EmptyAt"), UsePreviousValue: new(true)},
			{ParameterKey: new("Endpoint"), ParameterValue: &endpoint},
		},
	})
	if err != nil {
		return "", err
	}
	return r.awaitOutput(ctx, "the client instance", "Client")
}

// awaitOutput waits until the stack is at rest and has the output.
func (r *run) awaitOutput(ctx context.Context, what, key string) (value string, err error) {
	err = r.await(ctx, 15*time.Minute, "CloudFormation to make "+what, func() (bool, error) {
		stack, err := r.describeStack(ctx)
		status := string(stack.StackStatus)
		if strings.Contains(status, "ROLLBACK") || strings.HasSuffix(status, "FAILED") {
			return false, r.stackFailure(ctx)
		}
		for _, output := range stack.Outputs {
			if aws.ToString(output.OutputKey) == key {
				value = aws.ToString(output.OutputValue)
			}
		}
		return value != "" && strings.HasSuffix(status, "_COMPLETE"), err
	})
	return value, err
}

// describeStack gives a zero stack if there is none. CloudFormation has no error code of its own for that.
func (r *run) describeStack(ctx context.Context) (types.Stack, error) {
	out, err := r.stacks.DescribeStacks(ctx, &cloudformation.DescribeStacksInput{StackName: &r.stack})
	if refusal, ok := errors.AsType[smithy.APIError](err); ok && strings.Contains(refusal.ErrorMessage(), "does not exist") {
		return types.Stack{}, nil
	} else if err != nil || len(out.Stacks) == 0 {
		return types.Stack{}, err
	}
	return out.Stacks[0], nil
}

// stackFailure names the first resource that failed: the others were only cancelled for it.
func (r *run) stackFailure(ctx context.Context) error {
	out, err := r.stacks.DescribeStackEvents(ctx, &cloudformation.DescribeStackEventsInput{StackName: &r.stack})
	if err != nil {
		return err
	}
	for _, event := range slices.Backward(out.StackEvents) {
		if strings.HasSuffix(string(event.ResourceStatus), "FAILED") {
			return fmt.Errorf("CloudFormation failed on %s: %s", aws.ToString(event.LogicalResourceId), aws.ToString(event.ResourceStatusReason))
		}
	}
	return errors.New("CloudFormation rolled the stack back")
}

func (r *run) deleteStack(ctx context.Context) error {
	return r.await(ctx, 20*time.Minute, "CloudFormation to delete the stack "+r.stack, func() (bool, error) {
		stack, err := r.describeStack(ctx)
		switch status := string(stack.StackStatus); {
		case err != nil, status == "", stack.StackStatus == types.StackStatusDeleteComplete:
			return true, err
		case strings.HasSuffix(status, "_IN_PROGRESS"):
			return false, nil
		}
		// After DELETE_FAILED too: a deleted balancer's network interfaces hold the subnets for some minutes.
		_, err = r.stacks.DeleteStack(ctx, &cloudformation.DeleteStackInput{StackName: &r.stack})
		return false, err
	})
}

func (t Tester) stackNames(ctx context.Context) (found []string, err error) {
	for pages := cloudformation.NewListStacksPaginator(t.stacks, &cloudformation.ListStacksInput{}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, stack := range page.StackSummaries {
			if stack.StackStatus != types.StackStatusDeleteComplete {
				found = append(found, aws.ToString(stack.StackName))
			}
		}
	}
	return found, nil
}
