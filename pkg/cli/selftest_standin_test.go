package cli

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	astypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	cfntypes "github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"go.yaml.in/yaml/v3"

	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/policies"
	"github.com/fairlead/fairlead/test/rig"
)

// standIn is CloudFormation for the self-test's one stack, and the program on its client instance.
// The simulator calls it with the world locked, so whatever it does to the world is done later.
type standIn struct {
	*rig.Rig
	working sync.WaitGroup
	// refuse fails the create with this reason.
	refuse string
	// onlyType is the one instance type that can be launched, if it is set.
	onlyType, instanceType string

	lock    sync.Mutex
	name    string
	status  cfntypes.StackStatus
	outputs map[string]string
	vpc     sim.VPC
	// instanceTags are those that the template puts on each node.
	instanceTags sim.Tags
	console      string
}

func arnOf(service, resource string) string {
	return strings.Join([]string{"arn:aws", service, policies.Region, policies.Account, resource}, ":")
}

func newStandIn(r *rig.Rig) *standIn {
	s := &standIn{Rig: r}
	stack := func(name *string) (string, sim.Tags) { return arnOf("cloudformation", "stack/"+*name+"/id"), nil }
	group := func(name string) (string, sim.Tags) {
		return arnOf("autoscaling", "autoScalingGroup:id:autoScalingGroupName/"+name), nil
	}
	instance := func(id string) (string, sim.Tags) { return arnOf("ec2", "instance/"+id), s.instanceTags }
	sim.StandIn(r.World, "cloudformation:CreateStack", func(in *cloudformation.CreateStackInput) (string, sim.Tags) { return stack(in.StackName) }, s.create)
	sim.StandIn(r.World, "cloudformation:UpdateStack", func(in *cloudformation.UpdateStackInput) (string, sim.Tags) { return stack(in.StackName) }, s.update)
	sim.StandIn(r.World, "cloudformation:DeleteStack", func(in *cloudformation.DeleteStackInput) (string, sim.Tags) { return stack(in.StackName) }, s.delete)
	sim.StandIn(r.World, "cloudformation:DescribeStacks", func(in *cloudformation.DescribeStacksInput) (string, sim.Tags) { return stack(in.StackName) }, s.describe)
	sim.StandIn(r.World, "cloudformation:DescribeStackEvents", func(in *cloudformation.DescribeStackEventsInput) (string, sim.Tags) { return stack(in.StackName) }, s.events)
	sim.StandIn(r.World, "cloudformation:ListStacks", func(*cloudformation.ListStacksInput) (string, sim.Tags) { return "*", nil }, s.list)
	sim.StandIn(r.World, "autoscaling:SetDesiredCapacity",
		func(in *autoscaling.SetDesiredCapacityInput) (string, sim.Tags) {
			return group(*in.AutoScalingGroupName)
		},
		func(in *autoscaling.SetDesiredCapacityInput) (*autoscaling.SetDesiredCapacityOutput, error) {
			if s.canLaunch() {
				s.later(time.Second, func() { s.Scale(*in.AutoScalingGroupName, int(*in.DesiredCapacity)) })
			}
			return &autoscaling.SetDesiredCapacityOutput{}, nil
		})
	sim.StandIn(r.World, "autoscaling:DescribeScalingActivities", func(*autoscaling.DescribeScalingActivitiesInput) (string, sim.Tags) { return "*", nil },
		func(*autoscaling.DescribeScalingActivitiesInput) (*autoscaling.DescribeScalingActivitiesOutput, error) {
			last := astypes.Activity{StatusCode: "Successful"}
			if !s.canLaunch() {
				last = astypes.Activity{StatusCode: "Failed", StatusMessage: new("Your requested instance type (" + s.instanceType + ") is not supported.")}
			}
			return &autoscaling.DescribeScalingActivitiesOutput{Activities: []astypes.Activity{last}}, nil
		})
	sim.StandIn(r.World, "autoscaling:TerminateInstanceInAutoScalingGroup",
		func(*autoscaling.TerminateInstanceInAutoScalingGroupInput) (string, sim.Tags) { return group(s.name) },
		func(in *autoscaling.TerminateInstanceInAutoScalingGroupInput) (*autoscaling.TerminateInstanceInAutoScalingGroupOutput, error) {
			s.later(time.Second, func() { s.Replace(*in.InstanceId) })
			return &autoscaling.TerminateInstanceInAutoScalingGroupOutput{}, nil
		})
	sim.StandIn(r.World, "ec2:TerminateInstances", func(in *ec2.TerminateInstancesInput) (string, sim.Tags) { return instance(in.InstanceIds[0]) },
		func(in *ec2.TerminateInstancesInput) (*ec2.TerminateInstancesOutput, error) {
			s.later(time.Second, func() { s.Terminate(in.InstanceIds[0]) })
			return &ec2.TerminateInstancesOutput{}, nil
		})
	sim.StandIn(r.World, "ec2:GetConsoleOutput", func(in *ec2.GetConsoleOutputInput) (string, sim.Tags) { return instance(*in.InstanceId) },
		func(*ec2.GetConsoleOutputInput) (*ec2.GetConsoleOutputOutput, error) {
			s.lock.Lock()
			defer s.lock.Unlock()
			return &ec2.GetConsoleOutputOutput{Output: new(base64.StdEncoding.EncodeToString([]byte(s.console)))}, nil
		})
	return s
}

func (s *standIn) canLaunch() bool { return s.onlyType == "" || s.onlyType == s.instanceType }

func (s *standIn) later(after time.Duration, f func()) {
	s.working.Go(func() {
		time.Sleep(after)
		f()
	})
}

func (s *standIn) set(change func()) {
	s.lock.Lock()
	defer s.lock.Unlock()
	change()
}

func (s *standIn) exists() (exists bool) {
	s.set(func() { exists = s.status != "" })
	return exists
}

func (s *standIn) create(in *cloudformation.CreateStackInput) (*cloudformation.CreateStackOutput, error) {
	var template struct {
		Resources struct {
			Nodes struct {
				Properties struct {
					Tags []struct {
						Key       string `yaml:"Key"`
						Propagate bool   `yaml:"PropagateAtLaunch"`
					} `yaml:"Tags"`
				} `yaml:"Properties"`
			} `yaml:"Nodes"`
		} `yaml:"Resources"`
	}
	if err := yaml.Unmarshal([]byte(*in.TemplateBody), &template); err != nil {
		return nil, err
	}
	groupTags, instanceTags := sim.Tags{}, sim.Tags{}
	for _, tag := range template.Resources.Nodes.Properties.Tags {
		if groupTags[tag.Key] = string(names.Default); tag.Propagate {
			instanceTags[tag.Key] = string(names.Default)
		}
	}
	s.set(func() {
		s.name, s.status, s.instanceTags = *in.StackName, cfntypes.StackStatusCreateInProgress, instanceTags
		s.instanceType = *in.Parameters[slices.IndexFunc(in.Parameters, func(p cfntypes.Parameter) bool { return *p.ParameterKey == "InstanceType" })].ParameterValue
	})
	s.later(time.Minute, func() {
		if s.refuse != "" {
			s.set(func() { s.status = cfntypes.StackStatusRollbackComplete })
			return
		}
		vpc := s.AddVPC()
		s.AddGroup(sim.Group{Name: *in.StackName, Max: 4, Subnets: vpc.Private[:2], Tags: groupTags, Node: sim.Node{Tags: instanceTags}})
		s.set(func() {
			s.vpc, s.status, s.outputs = vpc, cfntypes.StackStatusCreateComplete, map[string]string{"Vpc": vpc.ID}
		})
	})
	return &cloudformation.CreateStackOutput{}, nil
}

func (s *standIn) update(in *cloudformation.UpdateStackInput) (*cloudformation.UpdateStackOutput, error) {
	endpoint := in.Parameters[slices.IndexFunc(in.Parameters, func(p cfntypes.Parameter) bool { return *p.ParameterKey == "Endpoint" })]
	s.set(func() { s.status = cfntypes.StackStatusUpdateInProgress })
	s.later(30*time.Second, func() {
		s.set(func() { s.status, s.outputs["Client"] = cfntypes.StackStatusUpdateComplete, "i-0c11e0c11e0c11e00" })
		s.runClient(*endpoint.ParameterValue)
	})
	return &cloudformation.UpdateStackOutput{}, nil
}

// runClient prints what client.py does, after a kernel's message and with its last line half written.
func (s *standIn) runClient(endpoint string) {
	type span struct {
		First int64 `json:"first"`
		Last  int64 `json:"last"`
	}
	const every = time.Second / 4
	client := s.Connect(sim.Client{Name: endpoint, From: strings.TrimSuffix(s.vpc.CIDR, "0.0/16") + "255.10", Every: every})
	defer client.Stop()
	nodes, served := map[string]span{}, map[string]int{}
	var lastFailure, printed int64
	for ; s.exists(); time.Sleep(every) {
		now, counts := time.Now().Unix(), client.Counts()
		for id, count := range counts.Served {
			if _, known := nodes[id]; !known {
				nodes[id] = span{now, now}
			} else if count > served[id] {
				nodes[id] = span{nodes[id].First, now}
			}
		}
		if served = counts.Served; counts.Failed > 0 {
			lastFailure = counts.Failures[counts.Failed-1].At.Unix()
		}
		if now-printed < 5 {
			continue
		}
		printed = now
		line := fmt.Sprintf(`fairlead-selftest {"at": %d, "tried": %d, "failed": %d, "lastFailure": %d, "nodes": %s}`,
			now, counts.Tried, counts.Failed, lastFailure, rig.Must(json.Marshal(nodes)))
		s.set(func() { s.console = "[    1.0] random: crng init done\r\nlogin: " + line + "\r\n" + line[:30] })
	}
}

// delete fails while the VPC holds something that the stack did not make.
func (s *standIn) delete(*cloudformation.DeleteStackInput) (*cloudformation.DeleteStackOutput, error) {
	s.set(func() { s.status = cfntypes.StackStatusDeleteInProgress })
	s.later(time.Minute, func() {
		if _, there := s.Group(s.name); there {
			s.DeleteGroup(s.name)
		}
		status := cfntypes.StackStatus("")
		if slices.ContainsFunc(s.SecurityGroups(), func(g sim.SecurityGroup) bool { return g.Tags[names.TagCluster] != "" && g.VPC == s.vpc.ID }) {
			status = cfntypes.StackStatusDeleteFailed
		}
		s.set(func() { s.status = status })
	})
	return &cloudformation.DeleteStackOutput{}, nil
}

func (s *standIn) describe(in *cloudformation.DescribeStacksInput) (*cloudformation.DescribeStacksOutput, error) {
	s.lock.Lock()
	defer s.lock.Unlock()
	if s.status == "" || *in.StackName != s.name {
		return nil, sim.Refusal("ValidationError", "Stack with id "+*in.StackName+" does not exist")
	}
	stack := cfntypes.Stack{StackStatus: s.status}
	for _, key := range slices.Sorted(maps.Keys(s.outputs)) {
		stack.Outputs = append(stack.Outputs, cfntypes.Output{OutputKey: &key, OutputValue: aws.String(s.outputs[key])})
	}
	return &cloudformation.DescribeStacksOutput{Stacks: []cfntypes.Stack{stack}}, nil
}

func (s *standIn) events(*cloudformation.DescribeStackEventsInput) (*cloudformation.DescribeStackEventsOutput, error) {
	return &cloudformation.DescribeStackEventsOutput{StackEvents: []cfntypes.StackEvent{
		{LogicalResourceId: new("NodeTemplate"), ResourceStatus: cfntypes.ResourceStatusCreateFailed, ResourceStatusReason: new("Resource creation cancelled")},
		{LogicalResourceId: new("Vpc"), ResourceStatus: cfntypes.ResourceStatusCreateFailed, ResourceStatusReason: &s.refuse},
	}}, nil
}

func (s *standIn) list(*cloudformation.ListStacksInput) (*cloudformation.ListStacksOutput, error) {
	s.lock.Lock()
	defer s.lock.Unlock()
	stacks := []cfntypes.StackSummary{{StackName: new("fairlead-selftest-of-mine"), StackStatus: cfntypes.StackStatusCreateComplete}}
	if s.status != "" {
		stacks = append(stacks, cfntypes.StackSummary{StackName: new(s.name), StackStatus: s.status})
	}
	return &cloudformation.ListStacksOutput{StackSummaries: stacks}, nil
}
