package rig

import (
	"slices"
	"sync"

	"github.com/fairlead/fairlead/test/policies"
)

var grants = struct {
	sync.Mutex
	used map[[2]string]bool // by function and action
}{used: map[[2]string]bool{}}

// recordUsedGrants adds the IAM actions that one story needed to those of all the stories so far.
func recordUsedGrants(r *Rig) {
	grants.Lock()
	defer grants.Unlock()
	for _, f := range Functions {
		for action, used := range r.Grants(r.Stack.Caller(f)) {
			key := [2]string{string(f), action}
			grants.used[key] = grants.used[key] || used
		}
	}
}

// UnusedGrants lists the granted actions that no story so far has needed, but for those with a stated reason.
func UnusedGrants() []string {
	grants.Lock()
	defer grants.Unlock()
	var unused []string
	for key, used := range grants.used {
		if !used && policies.Full().Principals[key[0]].Indirect[key[1]] == "" {
			unused = append(unused, key[0]+": "+key[1])
		}
	}
	slices.Sort(unused)
	return unused
}
