package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge"

	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/reconcile"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/pkg/store"
	"github.com/fairlead/fairlead/test/rig"
)

// bridge answers a real function's calls from a simulated fleet. The fleet lives in
// simulated time and the server outside it, so requests cross on channels that were made outside.
type bridge struct {
	requests chan request
	// ready gets a value when the fleet starts to answer, and stopped is closed when it no longer does.
	ready, stopped chan struct{}
}

type request struct {
	operation string
	decode    func(input reflect.Value)
	reply     chan reply
}

type reply struct {
	output reflect.Value
	err    error
}

func newBridge() bridge { return bridge{make(chan request), make(chan struct{}), make(chan struct{})} }

// ec2Version tells EC2's requests from those of the other query APIs.
const ec2Version = "2016-11-15"

func (b bridge) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var tree any
	var err error
	d := awsQuery
	_, operation, isJSON := strings.Cut(r.Header.Get("X-Amz-Target"), ".")
	decode := func(input reflect.Value) { fromJSON(tree, input) }
	if isJSON {
		err = json.NewDecoder(r.Body).Decode(&tree)
	} else {
		err, operation = r.ParseForm(), r.FormValue("Action")
		if r.FormValue("Version") == ec2Version {
			d = ec2Query
		}
		decode = func(input reflect.Value) { d.read(r.Form, "", input) }
	}
	if err != nil { // the sweep ended while it sent this
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	answer, replies := reply{err: errors.New("the fleet has gone")}, make(chan reply, 1)
	select {
	case b.requests <- request{operation, decode, replies}:
		answer = <-replies
	case <-b.stopped:
	}
	switch {
	case answer.err != nil:
		http.Error(w, answer.err.Error(), http.StatusBadRequest)
	case isJSON:
		_ = json.NewEncoder(w).Encode(toJSON(answer.output)) // a broken connection is the caller's to notice
	case d.names != nil:
		d.write(w, operation+"Response", answer.output)
	default:
		fmt.Fprintf(w, "<%sResponse>", operation)
		d.write(w, operation+"Result", answer.output)
		fmt.Fprintf(w, "</%sResponse>", operation)
	}
}

type operation func(ctx context.Context, decode func(reflect.Value)) reply

func offer[In, Out, Options any](all map[string]operation, call func(context.Context, *In, ...func(*Options)) (*Out, error)) {
	all[strings.TrimSuffix(reflect.TypeFor[In]().Name(), "Input")] = func(ctx context.Context, decode func(reflect.Value)) reply {
		input := new(In)
		decode(reflect.ValueOf(input).Elem())
		output, err := call(ctx, input)
		return reply{reflect.ValueOf(output), err}
	}
}

// serve answers requests until they end, with the simulated functions stopped. It offers only
// what such a sweep calls, so a function that misreads an answer and tries to mend it fails the run.
func (f fleet) serve(b bridge, rolling bool) {
	if rolling {
		f.refreshAll()
		time.Sleep(10 * time.Minute)
	}
	f.Stack.Stop()
	defer f.instantCalls()()
	table, all := dynamodb.NewFromConfig(f.Config(sim.Operator)), map[string]operation{}
	offer(all, table.Scan)
	offer(all, table.BatchGetItem)
	offer(all, table.PutItem)
	offer(all, table.DeleteItem)
	offer(all, f.SSM.GetParameters)
	offer(all, f.SSM.GetParametersByPath)
	offer(all, f.AutoScaling.DescribeAutoScalingGroups)
	offer(all, f.AutoScaling.DescribeLifecycleHooks)
	offer(all, f.EC2.DescribeInstances)
	offer(all, f.EC2.DescribeVpcs)
	offer(all, f.EC2.DescribeSubnets)
	offer(all, f.EC2.DescribeRouteTables)
	offer(all, f.EC2.DescribeAvailabilityZones)
	offer(all, f.EC2.DescribeSecurityGroups)
	offer(all, f.ELB.DescribeLoadBalancers)
	offer(all, f.ELB.DescribeLoadBalancerAttributes)
	offer(all, f.ELB.DescribeListeners)
	offer(all, f.ELB.DescribeTargetGroups)
	offer(all, f.ELB.DescribeTargetGroupAttributes)
	offer(all, f.ELB.DescribeTargetHealth)
	offer(all, f.ELB.DescribeTags)
	if rolling {
		f.forgetTimes()
		offer(all, f.AutoScaling.DescribeInstanceRefreshes)
		offer(all, f.AutoScaling.RecordLifecycleActionHeartbeat)
		offer(all, f.AutoScaling.CompleteLifecycleAction)
		offer(all, f.SSM.DescribeInstanceInformation)
		offer(all, f.SSM.ListCommandInvocations)
		offer(all, f.SSM.SendCommand)
		offer(all, f.SSM.PutParameter) // the ledger lists etcd's members
		offer(all, f.ELB.RegisterTargets)
		offer(all, f.ELB.DeregisterTargets)
		offer(all, eventbridge.NewFromConfig(f.Config(sim.Operator)).PutEvents)
	}
	b.ready <- struct{}{}
	for r := range b.requests {
		answer := reply{err: errors.New("such a sweep has no need of it")}
		if call, offered := all[r.operation]; offered {
			answer = call(f.T.Context(), r.decode)
		}
		if answer.err != nil && !strings.Contains(answer.err.Error(), "No active Lifecycle Action") {
			f.T.Errorf("the real function called %s: %v", r.operation, answer.err)
		}
		r.reply <- answer
	}
	// The real clock is decades ahead of the simulated one.
	checked := f.where(func(s reconcile.Status) bool { return s.Checked.After(time.Now()) && s.Converged && s.Ready })
	if !rolling && len(checked) < min(len(f.clusters), some) {
		f.T.Errorf("the real function found only %d clusters in good order", len(checked))
	}
}

// forgetTimes deletes the records of hooks, which to the real clock would all seem to have waited for decades.
func (f fleet) forgetTimes() {
	table := store.New(f.Config(sim.Operator), names.Default)
	for key := range rig.Must(table.Scan(f.T.Context())) {
		if key != store.StatusKey(key.Cluster()) {
			f.Check(table.Delete(f.T.Context(), key))
		}
	}
}
