package sim

import (
	"slices"
	"strings"
)

// notYet is the exit code by which a step asks to be tried again.
const notYet = 75

// runStep is what a node does with a command, unless RunCommands says otherwise: the
// contract for node steps, on the simulated etcd. It refuses what the contract says to, and no more.
func (w *World) runStep(i *instance, parameters map[string]string) (exit int, output string) {
	c, own := i.etcd.cluster, i.etcd.member
	action, state, about := parameters["Action"], parameters["State"], parameters["InstanceId"]
	if i.node.Etcd == "" {
		return 0, "etcd: none\n"
	}
	if action == "leave" {
		i.etcd.apiStopped = true
		w.updateTargetsOf(i)
		if own == nil {
			return 0, about + " had not joined\n"
		}
	}
	if c == nil || !slices.Contains(c.members, own) || !own.up() || !c.past.Quorum {
		return notYet, "not yet: etcd on this node is not healthy\n"
	}
	m := c.memberAt(strings.Split(parameters["Addresses"], ","))
	switch {
	case action == "leave":
	case state == "joining" && m != own:
		return 1, c.listed() + "failed: this node's member has another address\n"
	case state == "joining" && m.learner:
		return notYet, c.listed() + "not yet: the member of " + about + " is still a learner\n"
	case state == "joining", m == nil, state == "replaced" && m.up():
	case state == "terminated" && m.up():
		return 1, c.listed() + "failed: " + about + " is said to be terminated, but its member answers\n"
	case !c.majorityUp(m):
		return notYet, c.listed() + "not yet: without " + about + " too few voting members would be healthy\n"
	case action == "evict" && (m == own || !w.removeMember(c, m)):
		return 1, c.listed() + "failed: the member of " + about + " was not removed\n"
	}
	return 0, c.listed()
}

func (c *etcdCluster) listed() string {
	return "members: " + strings.Join(each(c.members, func(m *etcdMember) string { return m.address.String() }), " ") + "\n"
}
