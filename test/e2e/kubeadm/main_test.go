//go:build e2e && linux

// Package kubeadm_test has the real handlers, step script and user data run clusters that the real kubeadm builds, in real time.
//
// Each test runs in namespaces of its own, which no traffic leaves, and each node in further ones. kubeadm, etcd, the API server,
// the controller manager, the scheduler and the AWS CLI are real. AWS, systemd, the kubelet and the container runtime are not.
package kubeadm_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/fairlead/fairlead/test/rig"
)

// role tells a copy of the test binary what it was started for.
const role = "FAIRLEAD_TEST_ROLE"

// patience only bounds a run that has gone wrong, so it allows for a busy machine.
const patience = 6 * time.Minute

var root = rig.Must(filepath.Abs("../../.."))

// tools are the real programs on a node, by the folder of .tools that make e2e installs them in.
var tools = map[string][]string{
	"e2e/bin":     {"kubeadm", "kubelet", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "tofu"},
	"kubectl/bin": {"kubectl"},
	"awscli/bin":  {"aws"},
	"etcd":        {"etcd"},
}

func TestMain(m *testing.M) {
	if os.Getenv(role) == "kubelet" {
		runKubelet()
	}
	m.Run()
}

// isolated runs a story in a copy of the test binary that has its own network, mounts and processes. All of them end with it.
func isolated(t *testing.T, story func()) {
	if os.Getenv(role) == "story" {
		// The nodes' disks are in memory, so that etcd's syncs wait for no other test.
		run(t, "mount", "-t", "tmpfs", "tmpfs", os.TempDir())
		story()
		return
	}
	requireMachine(t)
	t.Parallel()
	cmd := exec.CommandContext(t.Context(), "unshare", "--net", "--pid", "--fork", "--mount-proc", "--kill-child",
		rig.Must(os.Executable()), "-test.v", "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), role+"=story", "TMPDIR="+t.TempDir())
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} // a test that times out runs no clean-up
	cmd.Stdout, cmd.Stderr = t.Output(), t.Output()
	if err := cmd.Run(); err != nil {
		t.Error(err)
	}
}

func requireMachine(t *testing.T) {
	lacking := t.Skipf
	if os.Getenv("CI") != "" {
		lacking = t.Fatalf
	}
	if os.Geteuid() != 0 {
		lacking("only root can make the nodes' namespaces")
	}
	needed := []string{"unshare", "nsenter", "setsid", "mount", "ip", "curl", "openssl"}
	for folder, names := range tools {
		for _, name := range names {
			needed = append(needed, filepath.Join(root, ".tools", folder, name))
		}
	}
	for _, tool := range needed {
		if _, err := exec.LookPath(tool); err != nil {
			lacking("%v; make e2e installs the tools in .tools, and the system has the rest", err)
		}
	}
	if output, err := exec.Command("unshare", "--net", "--pid", "--fork", "--mount-proc", "true").CombinedOutput(); err != nil {
		lacking("this machine does not let root make namespaces: %s", output)
	}
}

func run(t *testing.T, args ...string) {
	t.Helper()
	if output, err := exec.Command(args[0], args[1:]...).CombinedOutput(); err != nil {
		t.Errorf("%s: %v\n%s", strings.Join(args, " "), err, output)
	}
}

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for start := time.Now(); !done(); time.Sleep(200 * time.Millisecond) {
		if t.Failed() || time.Since(start) > patience {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// readText gives nothing for a file that does not exist yet.
func readText(path string) string {
	text, _ := os.ReadFile(path)
	return string(text)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func writeText(t *testing.T, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Error(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Error(err)
	}
}
