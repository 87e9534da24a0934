//go:build e2e && linux

// Package k3s_test runs the step script for k3s and RKE2 against a real API server.
// etcd, kube-apiserver and kubectl come from PATH, where make e2e puts them.
package k3s_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/test/policies"
	"github.com/fairlead/fairlead/test/rig"
)

// The reasons that k3s gives in a Node's condition EtcdIsVoter.
const (
	voter, learner, unhealthy, notAMember = "MemberNotLearner", "MemberIsLearner", "Unhealthy", "NotAMember"
	unreported                            = ""
)

const done, failed, notYet = 0, 1, 75

type object = map[string]any

// k3sCluster is a real API server, whose Nodes have what the controllers in k3s's pkg/etcd write. No k3s runs.
type k3sCluster struct {
	*servers
	// program is k3s or rke2, and dataDir its folder on the server that runs the steps.
	program, dataDir string
}

func (c k3sCluster) command(args ...string) *exec.Cmd {
	return exec.CommandContext(c.t.Context(), "kubectl", append([]string{"--kubeconfig", filepath.Join(c.dir, "kubeconfig"), "--cache-dir", c.dir}, args...)...)
}

func (c k3sCluster) kubectl(input any, args ...string) string {
	c.t.Helper()
	cmd := c.command(args...)
	cmd.Stdin = strings.NewReader(string(rig.Must(json.Marshal(input))))
	output, err := cmd.CombinedOutput()
	if err != nil {
		c.t.Fatalf("kubectl %v: %v\n%s", args, err, output)
	}
	return string(output)
}

func (c k3sCluster) key(name string) string { return "etcd." + c.program + ".cattle.io/" + name }

// server is the Node of a server with etcd. ready is the status of its condition Ready.
func (c k3sCluster) server(name, address, reason, ready string) object {
	conditions := []object{{"type": "Ready", "status": ready}}
	if reason != unreported {
		conditions = append(conditions, object{"type": "EtcdIsVoter", "status": map[bool]string{true: "True", false: "False"}[reason == voter], "reason": reason})
	}
	return object{
		"apiVersion": "v1", "kind": "Node",
		"metadata": object{
			"name":        name,
			"labels":      object{"node-role.kubernetes.io/control-plane": "true", "node-role.kubernetes.io/etcd": "true"},
			"annotations": object{c.key("node-name"): name + "-5f3a9c1e", c.key("node-address"): address},
		},
		"status": object{"conditions": conditions, "addresses": []object{{"type": "InternalIP", "address": address}, {"type": "Hostname", "address": name}}},
	}
}

func withoutEtcd(node object) object {
	metadata := node["metadata"].(object)
	delete(metadata["labels"].(object), "node-role.kubernetes.io/etcd")
	delete(metadata, "annotations")
	return node
}

func (c k3sCluster) setNodes(nodes ...object) {
	c.kubectl(nil, "delete", "--raw", "/api/v1/nodes")
	c.kubectl(object{"apiVersion": "v1", "kind": "List", "items": nodes}, "create", "--validate=false", "--filename=-")
}

// removalRequests lists the Nodes that have the annotation which asks for their member's removal.
func (c k3sCluster) removalRequests() string {
	path := ".metadata.annotations." + strings.ReplaceAll(c.key("remove"), ".", `\.`)
	return c.kubectl(nil, "get", "nodes", "--output", "jsonpath={.items[?(@"+path+`=="true")].metadata.name}`)
}

// The script runs on hostA.
const hostA, hostB, hostD = "10.0.0.1", "10.0.0.2", "10.0.0.11"

// start runs the stack's document as SSM would, and gives a function that waits for it and checks what it says.
func (c k3sCluster) start(action, state, about string, removalSeconds int) func(exit int, text string) {
	var document struct {
		MainSteps []struct{ Inputs struct{ RunCommand []string } }
	}
	if err := json.Unmarshal(policies.Document(names.Default.BuiltInSteps(c.program)), &document); err != nil {
		c.t.Fatal(err)
	}
	parameters := strings.NewReplacer("{{ Action }}", action, "{{ InstanceId }}", "i-0123456789abcdef0", "{{ State }}", state, "{{ Addresses }}", about)
	cmd := exec.CommandContext(c.t.Context(), "sh", "-c", parameters.Replace(strings.Join(document.MainSteps[0].Inputs.RunCommand, "\n")))
	cmd.Env = []string{
		"PATH=" + rig.Must(filepath.Abs("testdata")) + ":" + os.Getenv("PATH"), "MASKS=" + c.dataDir + "/run/systemd/system.control", "JOIN_SECONDS=1",
		"HOME=" + c.dir, "KUBECTL=kubectl", "ADMIN_KUBECONFIG=" + filepath.Join(c.dir, "kubeconfig"),
		"DATA_DIR=" + c.dataDir, "OWN_ADDRESSES=127.0.0.1," + hostA, fmt.Sprint("REMOVAL_SECONDS=", removalSeconds),
	}
	var output strings.Builder
	cmd.Stdout, cmd.Stderr = &output, &output
	if err := cmd.Start(); err != nil {
		c.t.Fatal(err)
	}
	return func(exit int, text string) {
		c.t.Helper()
		if err := cmd.Wait(); cmd.ProcessState.ExitCode() != exit || !strings.Contains(output.String(), text) {
			c.t.Errorf("%s %s %s: want exit %d and %q; got %v:\n%s", action, state, about, exit, text, err, &output)
		}
	}
}

func (c k3sCluster) expect(action, state, about string, exit int, text string) {
	c.t.Helper()
	c.start(action, state, about, 1)(exit, text)
}

// stateOf installs a unit in /etc, as k3s's installer does, and asks the real systemctl about it, with dataDir as the root.
func (c k3sCluster) stateOf(unit string) string {
	units := filepath.Join(c.dataDir, "etc/systemd/system")
	if err := errors.Join(os.MkdirAll(units, 0o700), os.WriteFile(filepath.Join(units, unit), []byte("[Service]\nExecStart=/bin/true\n"), 0o600)); err != nil {
		c.t.Fatal(err)
	}
	state, err := exec.CommandContext(c.t.Context(), "systemctl", "--root", c.dataDir, "is-enabled", unit).Output()
	if len(state) == 0 { // it exits 1 for a masked unit
		c.t.Fatal(err)
	}
	return strings.TrimSpace(string(state))
}

// expectEviction does what k3s's member controller does, once the script has asked for it.
func (c k3sCluster) expectEviction(state, about, node string) {
	c.t.Helper()
	wait := c.start("evict", state, about, 120)
	await(c.t, "the request to remove "+node, func() bool { return c.removalRequests() == node })
	c.kubectl(nil, "annotate", "node", node, c.key("removed-node-name")+"="+node+"-5f3a9c1e", c.key("node-name")+"-", c.key("node-address")+"-")
	wait(done, "evicted the member")
}

func TestTheScriptForK3sAndRKE2(t *testing.T) {
	s := newServers(t)
	s.startEtcd()
	s.write("kubeconfig", fmt.Appendf(nil, `{current-context: c, contexts: [{name: c, context: {cluster: c, user: c}}], users: [{name: c, user: {token: %s}}],
 clusters: [{name: c, cluster: {server: "https://%s", certificate-authority: cert.pem, tls-server-name: kubernetes}}]}`, s.token, s.at(10)))
	on := func(t *testing.T, program string, folders ...string) k3sCluster {
		c := k3sCluster{&servers{t: t, dir: s.dir}, program, t.TempDir()}
		for _, folder := range folders {
			if err := os.MkdirAll(filepath.Join(c.dataDir, "server", folder), 0o700); err != nil {
				t.Fatal(err)
			}
		}
		return c
	}
	starting := on(t, "k3s", "tls")
	starting.expect("check", "joining", hostA, notYet, "does not answer")
	s.startAPIServer()
	await(t, "the API server", func() bool { return starting.command("get", "--raw", "/readyz").Run() == nil })

	for _, program := range []string{"k3s", "rke2"} {
		t.Run(program+" evicts a drained server", func(t *testing.T) {
			c := on(t, program, "tls", "db/etcd/member")
			c.setNodes(c.server("a", hostA, voter, "True"), c.server("b", hostB, voter, "True"), c.server("d", hostD, voter, "True"))
			c.expect("check", "joining", hostA+",2001:db8::1", done, "members: 10.0.0.1 10.0.0.2 10.0.0.11\n")
			c.expect("check", "terminating", hostB, done, "2 of 2")
			c.expect("leave", "drained", hostA, done, "")
			c.expectEviction("drained", hostB, "b")
			// A removed server that still runs writes its annotations back.
			c.kubectl(nil, "annotate", "node", "b", c.key("node-name")+"=b-5f3a9c1e", c.key("node-address")+"="+hostB)
			c.expect("evict", "drained", hostB, done, "members: 10.0.0.1 10.0.0.11\ni-0123456789abcdef0 has no member")
		})
	}
	t.Run("a dead voter counts as down", func(t *testing.T) {
		c := on(t, "rke2", "tls", "db/etcd/member")
		for _, dead := range []object{c.server("d", hostD, unhealthy, "True"), c.server("d", hostD, voter, "Unknown"), c.server("d", hostD, unreported, "True")} {
			c.setNodes(c.server("a", hostA, voter, "True"), c.server("b", hostB, voter, "True"), dead)
			c.expect("evict", "drained", hostB, notYet, "only 1 of 2 voting members would be healthy; unhealthy: "+hostD)
		}
		c.expect("check", "terminating", hostB, notYet, "only 1 of 2")
		for _, noVote := range []string{learner, notAMember} {
			c.setNodes(c.server("a", hostA, voter, "True"), c.server("b", hostB, voter, "True"), c.server("d", hostD, noVote, "True"))
			c.expect("check", "terminating", hostB, done, "1 of 1")
			c.expect("check", "joining", hostD, notYet, "")
		}
	})
	t.Run("only what is safe is evicted", func(t *testing.T) {
		c := on(t, "k3s", "tls", "db/etcd/member")
		c.setNodes(c.server("a", hostA, voter, "True"))
		c.expect("evict", "drained", hostA, notYet, "the last voting member")
		c.setNodes(c.server("a", hostA, voter, "True"), c.server("b", hostB, voter, "True"), c.server("d", hostD, voter, "False"))
		c.expect("evict", "drained", hostA, failed, "from another node")
		c.expect("evict", "terminated", hostD, notYet, "still reported healthy")
		c.expect("evict", "replaced", hostD, done, "the successor's")
		c.expect("evict", "drained", "node-d", failed, "not a list of IP addresses")
		c.expect("evict", "drained", hostB, notYet, "k3s kept the member")
		if left := c.removalRequests(); left != "" {
			t.Errorf("a request to remove %s is left", left)
		}
		c.setNodes(c.server("a", hostA, voter, "True"), c.server("b", hostB, voter, "True"), c.server("d", hostD, unhealthy, "Unknown"))
		c.expectEviction("terminated", hostD, "d")
		c.setNodes(c.server("a", hostA, voter, "True"), c.server("new", hostD, voter, "True"), c.server("old", hostD, voter, "Unknown"))
		c.expectEviction("replaced", hostD, "old")
	})
	t.Run("leave masks every server, and stops only one that has yet to join", func(t *testing.T) {
		for program, unit := range map[string]string{"k3s": "k3s.service", "rke2": "rke2-server.service"} {
			joined, joining, fresh := on(t, program), on(t, program, "tls", "db/etcd/member"), on(t, program)
			joined.setNodes(joined.server("a", hostA, voter, "True")) // its DATA_DIR is wrong
			joined.expect("leave", "drained", hostA, done, "systemctl daemon-reload\n"+unit+" is masked, and runs on")
			joined.setNodes(joined.server("b", hostB, voter, "True"))
			joining.expect("leave", "drained", hostA, notYet, "systemctl daemon-reload\nnot yet: ")
			fresh.expect("leave", "drained", hostA, done, "systemctl daemon-reload\nsystemctl stop "+unit+"\n")
			for _, c := range []k3sCluster{joined, joining, fresh} {
				if got := c.stateOf(unit); got != "masked-runtime" {
					t.Errorf("%s is %s", unit, got)
				}
			}
		}
	})
	t.Run("a server that is joining is not taken for one with no etcd", func(t *testing.T) {
		c := on(t, "k3s", "tls", "db/etcd")
		c.setNodes(withoutEtcd(c.server("a", hostA, unreported, "True")), c.server("b", hostB, voter, "True"))
		c.expect("check", "joining", hostA, done, "etcd: none\n")
		c.expect("leave", "drained", hostA, done, "etcd: none\n")
		c.expect("evict", "terminated", hostB, done, "etcd: none\n")
		on(t, "k3s", "tls", "db/etcd/member").expect("check", "joining", hostA, notYet, "no Node has a member at")
		on(t, "k3s").expect("check", "joining", hostA, notYet, "no Node has a member at") // DATA_DIR is not k3s's.
		c.setNodes(withoutEtcd(c.server("d", hostD, unreported, "True")), c.server("b", hostB, voter, "True"))
		c.expect("check", "joining", hostA, notYet, "no Node has a member at")
	})
}
