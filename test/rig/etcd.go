package rig

import (
	"slices"

	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/policies"
)

const (
	// OwnDocument is a name that the stack's StepDocuments prop grants.
	OwnDocument = policies.OwnDocument
	// EtcdName is the etcd cluster that EtcdNode joins.
	EtcdName = "main"
)

// AddDocument adds the stack's document under a name.
func (r *Rig) AddDocument(name string) {
	r.Check(r.World.AddDocument(name, policies.Document(names.Default.BuiltInSteps("kubeadm"))))
}

// EtcdNode runs an etcd member, and has the consent tag.
func EtcdNode() sim.Node { return sim.Node{Etcd: EtcdName, Tags: Consent()} }

// EtcdNodes adds Group, with that many EtcdNodes in service, and returns their ids.
func (r *Rig) EtcdNodes(size int) []string {
	return r.AddGroup(sim.Group{Name: Group, Size: size, Tags: Consent(), Node: EtcdNode()})
}

// Voters lists the instances whose etcd members vote and are up, in order. whole says that there is no other member.
func (r *Rig) Voters() (ids []string, whole bool) {
	members := r.Etcd(EtcdName).Members
	for _, m := range members {
		if m.Up && !m.Learner {
			ids = append(ids, m.Instance)
		}
	}
	slices.Sort(ids)
	return ids, len(ids) == len(members)
}
