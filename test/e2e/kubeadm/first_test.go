//go:build e2e && linux

package kubeadm_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/fairlead/fairlead/test/rig"
)

const (
	kubeadmInit  = "kubeadm init --config"
	kubeadmReset = "kubeadm reset"
)

// wantNodes lists the Nodes as a user would.
func (c *cluster) wantNodes(nodes []*machine) {
	c.t.Helper()
	var want []string
	for _, m := range nodes {
		want = append(want, "node/"+m.id)
	}
	c.fetchKubeconfig()
	c.same("the control plane's Nodes", want, strings.Fields(c.operator.must(
		"kubectl --kubeconfig /var/lib/prod.kubeconfig get nodes --selector node-role.kubernetes.io/control-plane --output name")))
}

func (c *cluster) wantSecretsKept() {
	c.t.Helper()
	joins := c.aws.versions("join")
	for _, p := range slices.Concat(joins, c.aws.versions("kubeconfig")) {
		c.same("the type and key of "+p.Name, "SecureString alias/kubeadm-prod", p.Type+" "+p.KeyID)
	}
	if joins[0].Value == joins[len(joins)-1].Value {
		c.t.Error("the token was never renewed")
	}
	secrets := []string{"client-key-data"}
	for _, p := range joins {
		fields := strings.Fields(p.Value)
		_, tokenSecret, _ := strings.Cut(fields[0], ".")
		secrets = append(secrets, tokenSecret, fields[2])
	}
	for _, m := range c.everyMachine() {
		for _, secret := range secrets {
			if m.says(secret) || strings.Contains(readText(m.path("var/log/commands")), secret) {
				c.t.Errorf("%s has the secret %s on its console or on a command line", m.id, secret)
			}
		}
	}
}

func TestKubeadmBootsThreeNodesAtOnceAndNeverStartsOver(t *testing.T) {
	isolated(t, func() {
		c := newCluster(t, spec)
		nodes := c.boot(3)
		c.same("the number of inits", 1, c.inits())
		c.wantNodes(nodes)
		c.wantSecretsKept()
		c.same("the names that the nodes looked up", []string{apiName}, c.aws.namesLookedUp())

		// The first node's service starts again, as after a reboot, while Parameter Store refuses it.
		first := c.awaitNode("the first node", func(m *machine) bool { return m.ran(kubeadmInit) > 0 })
		c.aws.deny(true)
		first.must("systemctl stop kubeadm-node; systemctl start kubeadm-node")
		await(t, "the first node to say why", func() bool { return first.says("AccessDeniedException") && first.says("could not publish") })
		c.same("the first node's resets", 0, first.ran(kubeadmReset))
		c.same("whether the first node still bypasses the balancer", false, strings.Contains(readText(first.path("etc/hosts")), apiName))

		// Neither an error nor an API that is gone means that there is no cluster.
		for _, m := range nodes {
			c.kill(m)
		}
		allSay := func(text string) func() bool {
			return func() bool {
				successors := c.nodes()
				return len(successors) == 3 && !slices.ContainsFunc(successors, func(m *machine) bool { return strings.Count(m.console(), text) < 2 })
			}
		}
		await(t, "the successors to name the error, twice", allSay("AccessDeniedException"))
		c.aws.deny(false)
		await(t, "the successors to say that the cluster exists, twice", allSay("The cluster exists"))
		c.same("the number of inits", 1, c.inits())
	})
}

// The cluster that results then has its steps run by hand, which saves building another.
func TestKubeadmOutlivesItsFirstNodeAndEvictsOnlyWhatIsSafe(t *testing.T) {
	isolated(t, func() {
		c := newCluster(t, withoutSteps)
		c.Scale(rig.Group, 3)
		first := c.awaitNode("an init to start etcd", (*machine).leads)
		c.kill(first)
		if c.aws.versions("join") != nil {
			t.Fatal("the first node had published before it died")
		}
		nodes := c.awaitWhole(3)
		c.same("the number of inits, with that of the dead node", 2, c.inits())
		c.wantNodes(nodes)

		evictByHand(c, nodes)
	})
}
