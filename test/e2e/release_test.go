//go:build e2e

package e2e_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/fairlead/fairlead/test/policies"
)

// fromManual gives the first code block of a page that has this text in it.
func fromManual(t *testing.T, page, text string) string {
	t.Helper()
	for i, block := range strings.Split(string(must(os.ReadFile(filepath.Join(root, "docs", page)))(t)), "```") {
		if i%2 == 1 && strings.Contains(block, text) {
			_, code, _ := strings.Cut(block, "\n")
			return code
		}
	}
	t.Fatalf("docs/%s has no code block with %s", page, text)
	return ""
}

// withReleaseOnly is an empty account, and a shell that has the release's files and nothing on PATH but this program.
func withReleaseOnly(t *testing.T, program string) (*account, shell) {
	t.Helper()
	// moto finds a template's bucket only under this host name.
	a, bin := connect(t, "http://localhost:"+startMoto(t).Port()), t.TempDir()
	check(t, os.CopyFS(a.dir, os.DirFS(filepath.Join(must(releaseFiles())(t), "release"))))
	check(t, os.Symlink(program, filepath.Join(bin, filepath.Base(program))))
	return a, a.with("PATH=" + bin)
}

// installed is the part of an installation that moto keeps faithfully.
type installed struct {
	Functions  map[string]any
	Policies   []any
	Rules      []any
	Tables     []any
	Parameters map[string]any
	Documents  map[string]any
}

// synthesise gives the template that the CDK app writes for a context.
func synthesise(t *testing.T, context map[string]any) []byte {
	t.Helper()
	context, out := maps.Clone(context), t.TempDir()
	context["binaries"] = filepath.Join(must(releaseFiles())(t), "release")
	shell{dir: root}.with("CDK_OUTDIR="+out, "CDK_CONTEXT_JSON="+string(must(json.Marshal(context))(t))).run(t, "go", "run", "./infra/app")
	templates := must(filepath.Glob(filepath.Join(out, "*.template.json")))(t)
	same(t, "the number of templates", 1, len(templates))
	return must(os.ReadFile(templates[0]))(t)
}

// constructWould gives what the construct installs with this context, and its template.
func constructWould(t *testing.T, context map[string]any) (installed, policies.Evaluated) {
	t.Helper()
	stack := must(policies.Evaluate(synthesise(t, context), nil))(t)
	propertiesOf := func(reference any) map[string]any {
		id, _, _ := strings.Cut(strings.Trim(reference.(string), "<>"), ".")
		return stack.Resources[id]["Properties"].(map[string]any)
	}
	statementsOf := func(policy any) []any {
		return policy.(map[string]any)["PolicyDocument"].(map[string]any)["Statement"].([]any)
	}
	want := installed{Functions: map[string]any{}, Parameters: map[string]any{}, Documents: map[string]any{}}
	for id, resource := range stack.Resources {
		switch p := propertiesOf(id); resource["Type"] {
		case "AWS::Lambda::Function":
			role := propertiesOf(p["Role"])
			granted := statementsOf(role["Policies"].([]any)[0])
			attached, _ := role["ManagedPolicyArns"].([]any)
			for _, policy := range attached {
				granted = slices.Concat(granted, statementsOf(propertiesOf(policy)))
			}
			want.Functions[p["FunctionName"].(string)] = map[string]any{"Runtime": p["Runtime"], "Timeout": p["Timeout"], "Environment": p["Environment"], "Granted": granted}
		case "AWS::IAM::ManagedPolicy":
			want.Policies = append(want.Policies, map[string]any{"Statement": statementsOf(p)})
		case "AWS::Events::Rule":
			target := p["Targets"].([]any)[0].(map[string]any)["Arn"].(string)
			if strings.HasPrefix(target, "<") {
				target = propertiesOf(target)["FunctionName"].(string)
			}
			want.Rules = append(want.Rules, map[string]any{"Pattern": p["EventPattern"], "Schedule": p["ScheduleExpression"], "Target": target[strings.LastIndex(target, ":")+1:]})
		case "AWS::DynamoDB::Table":
			want.Tables = append(want.Tables, map[string]any{"Name": p["TableName"], "Key": p["KeySchema"]})
		case "AWS::SSM::Document":
			want.Documents[p["Name"].(string)] = p["Content"]
		case "AWS::SSM::Parameter":
			want.Parameters[p["Name"].(string)] = p["Value"]
		}
	}
	return want, stack
}

func (a *account) wantInstalled(want installed) {
	a.t.Helper()
	canonical := func(text string) (value any) {
		check(a.t, json.Unmarshal([]byte(text), &value))
		return policies.Canonical(value)
	}
	// In Python, which spares compiling more clients of the Go SDK.
	got := a.run(a.t, python(a.t), filepath.Join(root, "test", "e2e", "testdata", "installed.py"))
	same(a.t, "what is installed, against the construct", canonical(string(must(json.Marshal(want))(a.t))), canonical(got))
}

func (a *account) wantProtectedStack() {
	a.t.Helper()
	got := a.run(a.t, filepath.Join(root, ".tools", "awscli", "bin", "aws"), "cloudformation", "describe-stacks", "--stack-name", "Fairlead",
		"--query", "Stacks[0].EnableTerminationProtection", "--output", "json")
	same(a.t, "the stack's termination protection", "true", strings.TrimSpace(got))
}

const (
	pager   = "arn:aws:sns:us-east-1:123456789012:pager"
	dnsRole = "arn:aws:iam::222233334444:role/fairlead-dns"
)

func TestTheTemplateInstallsWithTheAWSCLIAlone(t *testing.T) {
	t.Parallel()
	a, user := withReleaseOnly(t, filepath.Join(root, ".tools", "awscli", "bin", "aws"))
	commands := strings.TrimSpace(fromManual(t, "install.md", "aws cloudformation package"))
	user.with("BUCKET=releases").run(t, "/bin/sh", "-ec", "aws s3 mb s3://releases\n"+strings.Replace(commands, "--parameter-overrides",
		"--parameter-overrides HostedZone3Id=Z3 HostedZone3Records=a.example.com,b.example.com HostedZone3Role="+dnsRole+" StepDocument2=rke2 Deployment=blue Schedule=2m", 1))
	a.wantProtectedStack()

	want, _ := constructWould(t, map[string]any{
		"deployment": "blue", "stepDocuments": "rke2", "schedule": "2m", "alarmTopic": pager,
		"hostedZones": "Z0123456789ABCDEFGHIJ:api.prod.example.com,Z3:a.example.com,Z3:b.example.com,Z3:" + dnsRole,
	})
	a.wantInstalled(want)
	a.cfnLint(t, "packaged.json")
}

func TestTheModuleInstallsWithOpenTofuAlone(t *testing.T) {
	t.Parallel()
	tofu := must(exec.LookPath("tofu"))(t)
	a, user := withReleaseOnly(t, tofu)
	user = user.withTofu(t)
	check(t, os.Rename(unzip(t, filepath.Join(a.dir, "fairlead-terraform.zip")), filepath.Join(a.dir, "fairlead")))
	user.run(t, tofu, "fmt", "-check", "fairlead")

	const provider = "provider \"aws\" {\n  skip_metadata_api_check = true\n}\n"
	apply := func(module string, context map[string]any) {
		t.Helper()
		user.writeFile(t, "main.tf", provider+module)
		user.run(t, tofu, "get")
		want, stack := constructWould(t, context)
		// The provider can't create alarms on moto, so those are compared in the plan.
		user.run(t, tofu, "plan", "-out", "plan")
		arguments := []string{"apply", "-auto-approve"}
		for _, address := range sameAlarms(t, stack, user.run(t, tofu, "show", "-json", "plan")) {
			arguments = append(arguments, "-exclude", address)
		}
		user.run(t, tofu, arguments...)
		a.wantInstalled(want)
	}
	manual := fromManual(t, "install.md", `module "fairlead"`)
	user.writeFile(t, "main.tf", manual)
	user.run(t, tofu, "init")
	refused := func(why string, arguments ...string) {
		t.Helper()
		if _, err := user.try(tofu, arguments...); err == nil || !strings.Contains(err.Error(), why) {
			t.Errorf("tofu %v must be refused with %q; got %v", arguments, why, err)
		}
	}
	user.writeFile(t, "main.tf", provider+`module "fairlead" { source = "./fairlead" }`)
	refused("Set alarm_topic or alarm_email", "plan")
	apply(manual, map[string]any{"alarmTopic": pager, "hostedZones": "Z0123456789ABCDEFGHIJ:api.prod.example.com"})
	refused("prevent_destroy", "destroy", "-auto-approve")

	// Then other props: the first five zones are the account's own, the next five another's, and the rest mixed.
	var zones []map[string]any
	byID := map[string]any{}
	for i := range 25 {
		id, records := fmt.Sprintf("Z%02d", i), []string{"API.example.com.", fmt.Sprintf("*.%d.example.com", i)}
		zone, entry := map[string]any{"id": id, "records": records}, map[string]any{"records": records}
		if i >= 5 && (i < 10 || i%2 == 0) {
			zone["role"], entry["role"] = dnsRole, dnsRole
		}
		zones, byID[id] = append(zones, zone), entry
	}
	const module = `module "fairlead" {
  source          = "./fairlead"
  internet_facing = true
  dashboard       = true
  kubeadm_steps   = false
  alarm_topic     = "none"
  step_documents  = ["rke2", "k0s"]
  schedule        = "3m"
  hosted_zones    = %s
}
`
	apply(fmt.Sprintf(module, must(json.Marshal(zones))(t)),
		map[string]any{"internetFacing": true, "dashboard": true, "noBuiltInSteps": true, "alarmTopic": "none", "stepDocuments": "rke2,k0s", "schedule": "3m", "hostedZones": byID})

	user.writeFile(t, "main.tf", provider+"module \"fairlead\" {\n  source = \"./fairlead\"\n  alarm_email = \"ops@example.com\"\n}\n")
	plan := user.run(t, tofu, "plan")
	for _, want := range []string{`"fairlead-alarms"`, `"ops@example.com"`, "aws_cloudwatch_event_target.email_pages_rule[0] will be created"} {
		if !strings.Contains(plan, want) {
			t.Errorf("with alarm_email, the plan lacks %s:\n%s", want, plan)
		}
	}
}

// sameAlarms compares a plan's alarms with the construct's, and gives their addresses.
func sameAlarms(t *testing.T, stack policies.Evaluated, planJSON string) (addresses []string) {
	t.Helper()
	var plan struct {
		Changes []struct {
			Address, Type string
			Change        struct{ After map[string]any }
		} `json:"resource_changes"`
	}
	check(t, json.Unmarshal([]byte(planJSON), &plan))
	attributes := map[string]string{
		"AlarmName": "alarm_name", "Namespace": "namespace", "MetricName": "metric_name", "Statistic": "statistic", "Period": "period",
		"EvaluationPeriods": "evaluation_periods", "ComparisonOperator": "comparison_operator", "Threshold": "threshold",
		"TreatMissingData": "treat_missing_data", "AlarmActions": "alarm_actions", "OKActions": "ok_actions",
	}
	var want, got []any
	for _, resource := range stack.Resources {
		if resource["Type"] == "AWS::CloudWatch::Alarm" {
			alarm := map[string]any{}
			for property := range attributes {
				alarm[property] = resource["Properties"].(map[string]any)[property]
			}
			want = append(want, alarm)
		}
	}
	for _, change := range plan.Changes {
		if change.Type == "aws_cloudwatch_metric_alarm" {
			alarm := map[string]any{}
			for property, attribute := range attributes {
				alarm[property] = change.Change.After[attribute]
			}
			got, addresses = append(got, alarm), append(addresses, change.Address)
		}
	}
	same(t, "the planned alarms, against the construct", policies.Canonical(want), policies.Canonical(got))
	return addresses
}
