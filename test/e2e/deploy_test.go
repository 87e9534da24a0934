//go:build e2e

package e2e_test

import (
	"os/exec"
	"path/filepath"
	"testing"
)

// props is the context for a stack from the zips of make dist. It has no
// dashboard, which refers to alarms, and moto's CloudFormation skips those.
func props(t *testing.T, out string) string {
	return "CDK_ARGS=--output " + out + " -c binaries=" + filepath.Join(must(releaseFiles())(t), "release") +
		" -c internetFacing=true -c hostedZones=Z0123456789ABCDEFGHIJ:api.prod.example.com" +
		" -c schedule=2m -c logRetention=7 -c alarmTopic=arn:aws:sns:us-east-1:123456789012:pager"
}

func TestTheStackDeploysToMoto(t *testing.T) {
	t.Parallel()
	moto, out := startMoto(t), t.TempDir()
	a := connect(t, moto.String())
	cdk := shell{dir: root, env: a.env}.with("AWS_ENDPOINT_URL_S3="+moto.String(), "CDK_S3_FORCE_PATH_STYLE=true", "CDK_HOME="+t.TempDir(),
		// moto finds a template's bucket only under this host name.
		"AWS_ENDPOINT_URL_S3_FOR_CLOUDFORMATION=http://localhost:"+moto.Port())
	cdk.run(t, "make", "bootstrap", props(t, out))
	cdk.run(t, "make", "deploy", props(t, out)+" --require-approval never")

	want, _ := constructWould(t, map[string]any{
		"internetFacing": true, "hostedZones": "Z0123456789ABCDEFGHIJ:api.prod.example.com", "schedule": "2m", "logRetention": 7, "alarmTopic": pager,
	})
	a.wantInstalled(want)
	a.wantProtectedStack()
}

func TestTheTemplatePassesCfnLint(t *testing.T) {
	t.Parallel()
	out := t.TempDir()
	checkout := shell{dir: root}
	checkout.run(t, "make", "synth", props(t, out)+" -c alarmEmail=ops@example.com -c dashboard=true -c permissionsBoundary=arn:aws:iam::123456789012:policy/boundary")
	checkout.cfnLint(t, filepath.Join(out, "Fairlead.template.json"))
}

func (s shell) cfnLint(t *testing.T, template string) {
	t.Helper()
	// The package's own launcher names a module that it lacks. W3005 is a
	// dependency that a reference already implies, which the CDK always writes.
	s.run(t, python(t), "-c", "import sys, cfnlint.runner; sys.exit(cfnlint.runner.main())", "--ignore-checks", "W3005", "--template", template)
}

// python is the one that moto and cfn-lint are installed in.
func python(t *testing.T) string {
	return filepath.Join(filepath.Dir(must(exec.LookPath("moto_server"))(t)), "python")
}
