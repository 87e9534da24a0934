package rig

import "github.com/fairlead/fairlead/test/policies"

// SecondZone adds another hosted zone example.com, as a private one beside a public one is, and grants Records in both.
func (r *Rig) SecondZone() string {
	zone, stack := r.AddHostedZone("example.com"), policies.Full()
	for _, f := range Functions {
		r.Check(r.Restrict(r.Stack.Caller(f), stack.Policy(string(f), r.Zone), stack.Policy(string(f), zone)))
	}
	return zone
}
