//go:build e2e

package e2e_test

import (
	"bufio"
	"encoding/base64"
	"encoding/json"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	stacks "github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
)

func selfTestTemplate(t *testing.T) string {
	return shell{dir: root}.run(t, "go", "run", ".", "selftest", "--print", "template")
}

func TestTheSelfTestsTemplatePassesCfnLintAndDeploysToMoto(t *testing.T) {
	t.Parallel()
	moto, template, file := startMoto(t).String(), selfTestTemplate(t), filepath.Join(t.TempDir(), "selftest.yaml")
	check(t, os.WriteFile(file, []byte(template), 0o644))
	shell{}.cfnLint(t, file)

	a, ctx, name := connect(t, moto), t.Context(), "fairlead-selftest-0123abcd"
	// This moto has no images loaded, so the parameter that names Amazon's is replaced.
	image := must(a.ec2.RegisterImage(ctx, &ec2.RegisterImageInput{Name: new("linux")}))(t).ImageId
	must(a.ssm.PutParameter(ctx, &ssm.PutParameterInput{Name: new("/image"), Value: image, Type: "String"}))(t)
	var parameters []stacks.Parameter
	for key, value := range map[string]string{"Deployment": "fairlead", "EmptyAt": "2030-01-01T00:00:00Z", "Endpoint": "api.example.com", "Image": "/image"} {
		parameters = append(parameters, stacks.Parameter{ParameterKey: &key, ParameterValue: &value})
	}
	client := cloudformation.NewFromConfig(aws.Config{Region: region, BaseEndpoint: &moto, Credentials: credentials.NewStaticCredentialsProvider("test", "test", "")})
	must(client.CreateStack(ctx, &cloudformation.CreateStackInput{StackName: &name, TemplateBody: &template, Parameters: parameters}))(t)
	stack := must(client.DescribeStacks(ctx, &cloudformation.DescribeStacksInput{StackName: &name}))(t).Stacks[0]
	groups := must(a.scaling.DescribeAutoScalingGroups(ctx, &autoscaling.DescribeAutoScalingGroupsInput{}))(t).AutoScalingGroups
	gateways := must(a.ec2.DescribeInternetGateways(ctx, &ec2.DescribeInternetGatewaysInput{}))(t).InternetGateways
	if stack.StackStatus != stacks.StackStatusCreateComplete || len(stack.Outputs) != 2 || len(groups) != 1 || len(gateways) != 0 {
		t.Errorf("the stack is %s, with %d outputs, %d groups and %d gateways", stack.StackStatus, len(stack.Outputs), len(groups), len(gateways))
	}
}

// The programs, and the command that makes the node's certificate, are taken from the template's user data.
func TestTheSelfTestsClientCountsFailuresAndThenReachesItsNode(t *testing.T) {
	t.Parallel()
	template, sh := selfTestTemplate(t), shell{dir: t.TempDir()}
	for _, program := range regexp.MustCompile(`echo (\S+) \| base64 -d >/opt/(\S+)`).FindAllStringSubmatch(template, -1) {
		check(t, os.WriteFile(filepath.Join(sh.dir, program[2]), must(base64.StdEncoding.DecodeString(program[1]))(t), 0o644))
	}
	sh.run(t, "sh", "-ec", strings.ReplaceAll(regexp.MustCompile(`openssl .*\n.*`).FindString(template), "/opt/", ""))
	address := freeAddress(t)
	host, port, _ := net.SplitHostPort(address)
	client := sh.command(python(t), "client.py", host, port)
	lines := bufio.NewScanner(must(client.StdoutPipe())(t))
	check(t, client.Start())
	t.Cleanup(func() { _ = client.Process.Kill(); _ = client.Wait() })

	var totals struct {
		At, Tried, Failed, LastFailure int
		Nodes                          map[string]struct{ First, Last int }
	}
	until := func(what string, holds func() bool) {
		t.Helper()
		for range 24 {
			if lines.Scan() {
				check(t, json.Unmarshal([]byte(strings.TrimPrefix(lines.Text(), "fairlead-selftest ")), &totals))
			}
			if holds() {
				return
			}
		}
		t.Fatalf("the client never showed %s: %+v", what, totals)
	}
	until("that nothing answers yet", func() bool { return totals.Failed > 0 && totals.Failed == totals.Tried })
	sh.serve(t, address, python(t), "node.py", "i-0123", host, port, "node.pem")
	until("the node", func() bool { return totals.Nodes["i-0123"].First > 0 })
	before := totals.Failed
	until("more connections to it", func() bool { return totals.Nodes["i-0123"].Last > totals.Nodes["i-0123"].First+5 })
	if totals.Failed != before || totals.LastFailure == 0 {
		t.Errorf("%d had failed when the node first answered; now: %+v", before, totals)
	}
}

func TestTheSelfTestsClientTriesOneAddressForEachConnection(t *testing.T) {
	t.Parallel()
	// The name has two addresses and nothing listens, so each try of an address shows. The client is ended at its first pause.
	const watched = `
import runpy, socket, sys, time
addresses, lookup = ["127.0.0.1", "127.0.0.2"], socket.getaddrinfo
socket.gethostbyname_ex = lambda name: (name, [], addresses)
socket.getaddrinfo = lambda host, *rest: [i for a in (addresses if host == "api.test" else [host]) for i in lookup(a, *rest)]
sys.addaudithook(lambda event, _: print("connect") if event == "socket.connect" else None)
time.sleep = lambda _: sys.exit()
sys.argv = sys.argv[1:]
runpy.run_path(sys.argv[0])`
	_, port, _ := net.SplitHostPort(freeAddress(t))
	out := shell{dir: t.TempDir()}.run(t, python(t), "-c", watched, must(filepath.Abs(filepath.Join(root, "pkg", "cli", "selftest", "client.py")))(t), "api.test", port)
	if strings.Count(out, "connect\n") != 1 || !strings.Contains(out, `"failed": 1`) {
		t.Errorf("want one try, which fails:\n%s", out)
	}
}
