package rig

import (
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/fairlead/fairlead/test/policies"
)

// DNSAccount owns the zone that ZoneInDNSAccount adds, and DNSRole.
const (
	DNSAccount = policies.DNSAccount
	DNSRole    = policies.DNSRole
)

// ZoneInDNSAccount adds the hosted zone example.com to DNSAccount, and gives its id. The stack becomes one that grants
// Records there through DNSRole, which the story has yet to add. The callers are named by their policy.
func (r *Rig) ZoneInDNSAccount(callers map[string]string) string {
	zone, stack := r.AddHostedZoneIn(DNSAccount, "example.com"), policies.ZoneInDNSAccount()
	r.Check(r.Restrict(r.Stack.Caller("reconcile"), stack.Policy("reconcile", zone)))
	for policy, caller := range callers {
		r.Check(r.Restrict(caller, stack.Policy(policy, zone)))
	}
	for name, value := range stack.Parameters {
		Must(r.SSM.PutParameter(r.T.Context(), &ssm.PutParameterInput{Name: &name, Value: new(strings.ReplaceAll(value, policies.Zone, zone)), Type: "String"}))
	}
	return zone
}
