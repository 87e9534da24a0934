//go:build e2e && linux

package kubeadm_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

const done, failed, notYet = 0, 1, 75

// step runs the step script about some addresses. Like Fairlead, it tries again after any other "not yet":
// etcd refuses changes for some seconds after a join, and a busy machine can cause an election.
func (m *machine) step(action, state, about string, wantExit int, wantText string) {
	m.t.Helper()
	await(m.t, "the script to say "+wantText, func() bool {
		exit, output := m.shell(`sh "$@"`, filepath.Join(root, "infra/kubeadm-steps.sh"), action, "i-0123456789abcdef0", state, about)
		as := exit == wantExit && strings.Contains(output, wantText)
		if m.t.Logf("on %s: %s %s %s: exit %d: %q", m.address, action, state, about, exit, output); !as && exit != notYet {
			m.t.Fatalf("want exit %d and %q", wantExit, wantText)
		}
		return as
	})
}

func (m *machine) changeEtcd(path, body string) {
	m.t.Helper()
	await(m.t, "etcd to take "+body, func() bool { _, ok := m.etcd(path, body); return ok })
}

// evictByHand takes a cluster of three down to its last member.
func evictByHand(cluster *cluster, nodes []*machine) {
	t, a, b, c := cluster.t, nodes[0], nodes[1], nodes[2]
	a.step("check", "joining", a.address, done, "votes")
	a.step("check", "joining", "10.0.0.99", failed, "does not have 10.0.0.99")
	a.step("check", "terminating", c.address, done, "members: ")
	a.step("leave", "terminated", a.address, failed, "there is no step")
	a.step("evict", "drained", "node-c", failed, "not a list of IP addresses")
	a.step("evict", "drained", a.address, failed, "from another node")
	a.step("evict", "terminated", c.address, failed, "but its member answers")
	a.step("evict", "replaced", c.address, done, "the successor's")
	cluster.same("the members", addressesOf(a, b, c), a.members())

	// From here on etcd is full.
	status, _ := a.etcd("maintenance/status", "{}")
	a.changeEtcd("maintenance/alarm", fmt.Sprintf(`{"action":"ACTIVATE","alarm":"NOSPACE","memberID":%q}`, status.Header.MemberID))
	if _, ok := a.etcd("kv/put", `{"key":"YQ=="}`); ok {
		t.Fatal("etcd still takes writes")
	}

	c.powerOff()
	a.step("check", "terminating", b.address, notYet, "only 1 of 2 voting members would be healthy; unhealthy: "+c.address)
	a.step("evict", "drained", b.address, notYet, "only 1 of 2")
	cluster.same("the members", addressesOf(a, b, c), a.members())
	a.step("evict", "terminated", c.address+",2001:db8::1", done, "etcd has the alarm NOSPACE\nevicted")
	a.step("evict", "terminated", c.address, done, "has no member")

	// A join that got no further than adding a learner blocks the next one. These have their peer URLs on a second interface.
	for _, urls := range []string{`"https://10.0.0.98:2380"`, `"https://10.0.0.96:2380","https://[2001:db8::2]:2380"`} {
		a.changeEtcd("cluster/member/add", `{"isLearner":true,"peerURLs":[`+urls+`]}`)
		a.step("evict", "terminated", "10.0.0.97,10.0.0.98,2001:db8::2", done, "evicted")
	}
	cluster.same("the members", addressesOf(a, b), a.members())

	var at int
	await(t, "a leader", func() bool { at = slices.IndexFunc(nodes[:2], (*machine).leads); return at >= 0 })
	leader, last := nodes[at], nodes[1-at]
	for range 2 {
		leader.step("leave", "drained", leader.address, done, "does not lead")
	}
	if _, err := dialer.Dial("tcp", leader.address+":6443"); err == nil || leader.leads() || leader.members() == nil {
		t.Fatal("want the API server stopped, and the member running but not leading")
	}
	for range 2 {
		last.step("evict", "drained", leader.address, done, "")
	}
	last.step("evict", "drained", last.address, notYet, "the last voting member")
	cluster.same("the members", addressesOf(last), last.members())

	// Only a node that has no etcd manifest, as before its join, is kept from starting one.
	startKubelet := func() int { exit, _ := leader.shell("systemctl start kubelet"); return exit }
	cluster.same("how the kubelet's start ends on a node that had joined", done, startKubelet())
	leader.shell("rm /etc/kubernetes/manifests/etcd.yaml")
	leader.step("leave", "drained", leader.address, done, "its kubelet is masked")
	cluster.same("how it ends on one that had not", failed, startKubelet())
}
