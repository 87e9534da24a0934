package infra

import (
	"debug/elf"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/assertions"

	"github.com/fairlead/fairlead/test/policies"
)

const role = "arn:aws:iam::222233334444:role/dns"

func zones(count int) []HostedZone {
	var out []HostedZone
	for i := range count {
		out = append(out, HostedZone{ID: fmt.Sprintf("Z%020d", i), Records: []string{"api.prod.example.com", "*.k8s.example.com"}})
	}
	return out
}

func TestBadPropsAreRefusedWithTheCause(t *testing.T) {
	amd64 := t.TempDir()
	if err := policies.WriteBinaries(amd64, elf.EM_X86_64); err != nil {
		t.Fatal(err)
	}
	manyNames := slices.Repeat([]string{"api.example.com"}, 400)
	for want, props := range map[string]Props{
		`deployment "a/b"`:            {Deployment: "a/b"},
		"give one email address":      {AlarmEmail: "a@example.com,b@example.com"},
		"say whom to page":            {},
		"schedule 5m0s":               {Schedule: 5 * time.Minute},
		"schedule 1m30s":              {Schedule: 90 * time.Second},
		"schedule -1m0s":              {Schedule: -time.Minute},
		"give the zone's id":          {HostedZones: []HostedZone{{ID: "*", Records: []string{"a.example.com"}}}},
		"could be root on the nodes":  {StepDocuments: []string{"AWS-RunShellScript"}},
		"give its exact name":         {StepDocuments: []string{"steps-*"}},
		"list the record names":       {HostedZones: []HostedZone{{ID: "Z1"}}},
		"is not a record name":        {HostedZones: []HostedZone{{ID: "Z1", Records: []string{"${aws:username}.example.com"}}}},
		"a deployment takes 25":       {HostedZones: zones(26)},
		"grant names with a *":        {HostedZones: []HostedZone{{ID: "Z1", Records: manyNames}}},
		"a zone with a role may have": {HostedZones: []HostedZone{{ID: "Z1", Records: manyNames, Role: role}}},
		"not the ARN of an IAM role":  {HostedZones: []HostedZone{{ID: "Z1", Records: []string{"*"}, Role: "arn:aws:iam::222233334444:role/*"}}},
		"with different roles":        {HostedZones: []HostedZone{{ID: "Z1", Records: []string{"a"}, Role: role}, {ID: "Z1", Records: []string{"b"}}}},
		"register.zip or register/b":  {Binaries: t.TempDir()},
		"built for EM_X86_64":         {Binaries: amd64},
	} {
		stack := awscdk.NewStack(nil, nil, nil)
		props.NoAlarmTopic = want != "say whom to page"
		if _, err := New(stack, "Fairlead", props); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
		if children := *stack.Node().Children(); len(children) > 0 {
			t.Errorf("%s: the stack was left with %d children", want, len(children))
		}
	}
}

func TestTheLongestNameAnd25ZonesFitIAM(t *testing.T) {
	for _, withRoles := range []int{0, 12, 25} {
		granted := zones(25)
		for i := range withRoles {
			granted[i].Role = fmt.Sprintf("arn:aws-us-gov:iam::%012d:role/%s", i, strings.Repeat("r", 64))
		}
		s, err := Props{Deployment: strings.Repeat("d", 32), HostedZones: granted, NoAlarmTopic: true}.toSettings()
		if err := errors.Join(err, checkSizes(s, grants(s))); err != nil {
			t.Errorf("%d zones with a role: %v", withRoles, err)
		}
	}
}

func TestEachOf25ZonesIsGrantedToReconcileAndTheOperator(t *testing.T) {
	binaries, stack := t.TempDir(), awscdk.NewStack(nil, nil, nil)
	err := policies.WriteBinaries(binaries, elf.EM_AARCH64)
	f, newErr := New(stack, "Fairlead", Props{HostedZones: zones(25), Binaries: binaries, NoAlarmTopic: true})
	if err := errors.Join(err, newErr); err != nil {
		t.Fatal(err)
	}
	if len(f.OperatorPolicies) > 10 {
		t.Errorf("an operator needs %d policies, and IAM attaches 10", len(f.OperatorPolicies))
	}
	template := assertions.Template_FromStack(stack, nil).ToJSON()
	granted, err := policies.FromTemplate([]byte(asJSON(template)))
	if err != nil {
		t.Fatal(err)
	}
	for principal, changes := range map[string]int{"reconcile": 25, "operator": 25, "reader": 0, "register": 0} {
		if got := strings.Count(string(granted.Policy(principal, policies.Zone)), `"route53:ChangeResourceRecordSets"`); got != changes {
			t.Errorf("%s may change %d zones, want %d", principal, got, changes)
		}
	}
}
