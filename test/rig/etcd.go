package rig

import (
	"encoding/json"
	"errors"
	"slices"
	"sync"

	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/policies"
)

const (
	// OwnDocument is a name that the stack's StepDocuments prop grants.
	OwnDocument = "own-steps"
	// EtcdName is the etcd cluster that EtcdNode joins.
	EtcdName = "main"
)

// KubeadmDocument is the content of the SSM document in the synthesised stack.
var KubeadmDocument = sync.OnceValues(func() ([]byte, error) {
	template, err := policies.Template(stackOptions)
	if err != nil {
		return nil, err
	}
	var stack struct {
		Resources map[string]struct {
			Type       string
			Properties struct{ Name, Content json.RawMessage }
		}
	}
	if err := json.Unmarshal(template, &stack); err != nil {
		return nil, err
	}
	for _, r := range stack.Resources {
		if r.Type == "AWS::SSM::Document" && string(r.Properties.Name) == `"`+names.Default.BuiltInSteps("kubeadm")+`"` {
			return r.Properties.Content, nil
		}
	}
	return nil, errors.New("the stack has no document for kubeadm's steps")
})

// AddDocument adds the stack's document under a name.
func (r *Rig) AddDocument(name string) { r.Check(r.World.AddDocument(name, Must(KubeadmDocument()))) }

// EtcdNode runs an etcd member, and has the consent tag.
func EtcdNode() sim.Node { return sim.Node{Etcd: EtcdName, Tags: Consent()} }

// EtcdNodes adds the stack's document and Group, with that many EtcdNodes in service, and returns their ids.
func (r *Rig) EtcdNodes(size int) []string {
	r.AddDocument(names.Default.BuiltInSteps("kubeadm"))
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
