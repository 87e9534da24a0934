package main

import (
	"encoding/json"
	"errors"
	"math"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	ddbtypes "github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/policies"
)

// List prices in USD, in us-east-1, with no free tier.
const (
	perGBSecond, perInvocation = 0.0000133334, 0.20 / 1e6 // Lambda on arm64
	perWriteUnit, perReadUnit  = 0.625 / 1e6, 0.125 / 1e6
	perMetric, perAlarm        = 0.30, 0.10
	perLogGB                   = 0.50
)

const (
	month = 730 * time.Hour
	// wholeCPU is the memory at which Lambda gives a function one processor.
	wholeCPU = 1769
	// lambdaLines allows for the START, END and REPORT lines that Lambda logs for each invocation.
	lambdaLines = 300
)

// usage is what the functions used in a span of simulated time.
type usage struct {
	span, running                  time.Duration
	invocations, logBytes, metrics int
	readUnits, writeUnits          float64
}

// usageOf meters the functions while a story plays.
func (f fleet) usageOf(story func()) (u usage) {
	f.sleepToSecond(58)
	start := time.Now()
	story()
	u.span = time.Since(start)
	for _, in := range f.Invocations() {
		if in.Start.After(start) && !in.End.IsZero() {
			u.invocations, u.running = u.invocations+1, u.running+in.End.Sub(in.Start)
		}
	}
	for _, line := range f.Log() {
		var embedded struct {
			AWS struct {
				CloudWatchMetrics []struct{ Metrics []struct{ Name string } }
			} `json:"_aws"`
		}
		f.Check(json.Unmarshal([]byte(line.Raw), &embedded))
		for _, directive := range embedded.AWS.CloudWatchMetrics {
			u.metrics = max(u.metrics, len(directive.Metrics))
		}
		if line.Time.After(start) {
			u.logBytes += len(line.Raw)
		}
	}
	// Each item that is read counts as the largest that was written.
	largest := 0
	for _, c := range f.callsSince(start, func(c sim.Call) bool { return written(c) != "" }) {
		size := itemSize(c.Input.(*dynamodb.PutItemInput).Item)
		largest, u.writeUnits = max(largest, size), u.writeUnits+math.Ceil(float64(size)/1024)
	}
	for _, c := range f.callsSince(start, anyCall) {
		switch in := c.Input.(type) {
		case *dynamodb.DeleteItemInput:
			u.writeUnits++
		case *dynamodb.BatchGetItemInput:
			u.readUnits += float64(len(in.RequestItems[names.Default.Table()].Keys)) * math.Ceil(float64(largest)/4096)
		case *dynamodb.ScanInput:
			u.readUnits += math.Ceil(float64(len(f.Stack.Items())*largest) / 4096)
		}
	}
	return u
}

// written is the key of the item that a call puts, if it puts one.
func written(c sim.Call) string {
	if in, ok := c.Input.(*dynamodb.PutItemInput); ok {
		return in.Item[names.TableKey].(*ddbtypes.AttributeValueMemberS).Value
	}
	return ""
}

func itemSize(item map[string]ddbtypes.AttributeValue) (size int) {
	for name, value := range item {
		switch v := value.(type) {
		case *ddbtypes.AttributeValueMemberS:
			size += len(name) + len(v.Value)
		case *ddbtypes.AttributeValueMemberN:
			size += len(name) + len(v.Value)
		}
	}
	return size
}

// stack is what the default stack's template says that bears on its cost.
type stack struct{ memoryMiB, alarms float64 }

func defaultStack() (stack, error) {
	copied := policies.Private() // Its one hosted zone costs the stack nothing.
	if copied.Resources["AWS::CloudWatch::Dashboard"] > 0 || copied.Schedule != "rate(1 minute)" {
		return stack{}, errors.New("the default stack has a dashboard or a schedule that the benchmark does not price")
	}
	return stack{memoryMiB: copied.MemoryMiB, alarms: float64(copied.Resources["AWS::CloudWatch::Alarm"])}, nil
}

// bill is a month's cost in USD.
type bill struct{ lambda, table, cloudWatch float64 }

func (b bill) total() float64 { return b.lambda + b.table + b.cloudWatch }

// monthly prices a quiet month with one roll in it. Simulated time is spent only
// waiting for AWS, so each invocation also gets a real sweep's CPU time, at the function's share of a processor.
func (s stack) monthly(idle, roll usage, cpu time.Duration) bill {
	b := bill{cloudWatch: float64(idle.metrics)*perMetric + s.alarms*perAlarm}
	add := func(u usage, times float64) {
		invocations := float64(u.invocations)
		seconds := u.running.Seconds() + invocations*cpu.Seconds()*wholeCPU/s.memoryMiB
		b.lambda += times * (seconds*s.memoryMiB/1024*perGBSecond + invocations*perInvocation)
		b.table += times * (u.readUnits*perReadUnit + u.writeUnits*perWriteUnit)
		b.cloudWatch += times * (float64(u.logBytes) + invocations*lambdaLines) / (1 << 30) * perLogGB
	}
	add(idle, float64(month-roll.span)/float64(idle.span))
	add(roll, 1)
	return b
}
