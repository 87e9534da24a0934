package main

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-cdk-go/awscdk/v2/awslogs"
	"github.com/google/go-cmp/cmp"

	"github.com/fairlead/fairlead/infra"
	"github.com/fairlead/fairlead/pkg/names"
)

func read(t *testing.T, context string) (config, error) {
	t.Helper()
	var values map[string]any
	if err := json.Unmarshal([]byte(context), &values); err != nil {
		t.Fatal(err)
	}
	return readContext(values)
}

func TestFlagsAndCDKJSONGiveTheSameProps(t *testing.T) {
	want := config{
		Props: infra.Props{
			Deployment: "blue", InternetFacing: true, Dashboard: true, Schedule: 2 * time.Minute,
			LogRetention: awslogs.RetentionDays_THREE_MONTHS, Binaries: "dist",
			HostedZones: []infra.HostedZone{{ID: "Z1", Records: []string{"a.example.com", "b.example.com"}}, {ID: "Z2", Records: []string{"*"}, Role: "arn:aws:iam::222233334444:role/dns"}},
		},
		alarmTopic: "arn:aws:sns:eu-west-1:123456789012:pager", boundary: "arn:aws:iam::123456789012:policy/team/boundary",
	}
	const shared = `"deployment": "blue", "schedule": "2m", "binaries": "dist", "aws:cdk:bundling-stacks": ["**"],
		"alarmTopic": "arn:aws:sns:eu-west-1:123456789012:pager", "permissionsBoundary": "arn:aws:iam::123456789012:policy/team/boundary"}`
	for _, context := range []string{
		`{"internetFacing": "true", "dashboard": "true", "logRetention": "90", "hostedZones": "Z2:*,Z2:arn:aws:iam::222233334444:role/dns, Z1:a.example.com,Z1:b.example.com",`,
		`{"internetFacing": true, "dashboard": true, "logRetention": 90, "hostedZones": {"Z2": {"records": "*", "role": "arn:aws:iam::222233334444:role/dns"}, "Z1": ["a.example.com", "b.example.com"]},`,
	} {
		got, err := read(t, context+shared)
		if diff := cmp.Diff(want, got, cmp.AllowUnexported(config{})); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", context, err, diff)
		}
	}
}

func TestEveryMistakeInTheContextIsNamedAtOnce(t *testing.T) {
	_, err := read(t, `{"hostedZone": "Z1:a", "internet-facing": true, "dashboard": "on", "schedule": 2, "logRetention": 31,
		"hostedZones": "Z1", "alarmTopic": "pager", "permissionsBoundary": "boundary", "deployment": true}`)
	for _, want := range []string{
		"hostedZone: unknown; did you mean hostedZones?", "did you mean internetFacing?", "dashboard=on: use true or false",
		"schedule=2: use 1m, 2m or 3m", "logRetention=31: use a number of days from [1 3", "hostedZones=Z1: use ZONEID:name",
		"alarmTopic=pager: use the ARN", "permissionsBoundary=boundary: use the ARN", "deployment=true: use a string",
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("no %q in: %v", want, err)
		}
	}
}

func TestAZoneWithAMistypedKeyOrTwoRolesIsRefused(t *testing.T) {
	for zones, want := range map[string]string{
		`{"Z1": {"records": ["a"], "roleArn": "arn:a"}}`: `"role": "ROLE_ARN"`,
		`{"Z1": {"records": ["a"], "role": ["arn:a"]}}`:  `"role": "ROLE_ARN"`,
		`"Z1:a,Z1:arn:a,Z1:arn:b"`:                       "zone Z1 has two roles",
	} {
		if _, err := read(t, `{"hostedZones": `+zones+`}`); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %s", zones, err, want)
		}
	}
}

func TestEachDeploymentHasItsOwnStack(t *testing.T) {
	seen := map[string]bool{}
	for _, d := range []names.Deployment{names.Default, "a-b", "a_b", "a_b-c", "a-b_c", "1st"} {
		name := stackName(d)
		if seen[name] || !regexp.MustCompile(`^[A-Za-z][A-Za-z0-9-]*$`).MatchString(name) {
			t.Errorf("%s gives %q, which is taken or is no stack name", d, name)
		}
		seen[name] = true
	}
}

func TestOnlyAnExplicitWordTurnsTheBuiltInStepsOff(t *testing.T) {
	for context, off := range map[string]bool{`{}`: false, `{"kubeadmSteps": true}`: false, `{"kubeadmSteps": "false"}`: true, `{"noBuiltInSteps": true}`: true} {
		if got, err := read(t, context); err != nil || got.NoBuiltInSteps != off {
			t.Errorf("%s: the steps are off: %t, want %t; %v", context, got.NoBuiltInSteps, off, err)
		}
	}
}
