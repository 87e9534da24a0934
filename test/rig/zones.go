package rig

import "bytes"

// SecondZone adds another hosted zone example.com, as a private one beside a public one is, and grants Records in both.
func (r *Rig) SecondZone() string {
	zone, granted := r.AddHostedZone("example.com"), Must(loadPolicies())
	for _, f := range Functions {
		in := func(id string) []byte {
			return bytes.ReplaceAll(granted[string(f)].Document, []byte(standInZone), []byte(id))
		}
		r.Check(r.Restrict(r.Stack.Caller(f), in(r.Zone), in(zone)))
	}
	return zone
}
