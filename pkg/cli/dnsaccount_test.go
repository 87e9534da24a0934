package cli

import (
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/fairlead/fairlead/pkg/awsclient"
	"github.com/fairlead/fairlead/test/policies"
	"github.com/fairlead/fairlead/test/rig"
)

func init() {
	// dns-account makes $ZONE a zone of another account, for which the stack names a role.
	steps["dns-account"] = func(o *operator, ts *testscript.TestScript, _ []string) {
		o.Zone = o.ZoneInDNSAccount(map[string]string{"reader": "cli/reader", "operator": "cli/operator"})
		ts.Setenv("ZONE", o.Zone)
	}
	// dns-role RECORD gives that role the manual's policy, for this name.
	steps["dns-role"] = func(o *operator, _ *testscript.TestScript, args []string) {
		o.Check(o.PutRole(rig.DNSRole, rig.Must(policies.ZoneRole(o.Zone, args[0]))))
	}
	// assume CALLER SESSION prints whether the caller may assume that role under the session name.
	steps["assume"] = func(o *operator, ts *testscript.TestScript, args []string) {
		answer := "assumed"
		_, err := sts.NewFromConfig(o.Config(args[0])).AssumeRole(o.T.Context(), &sts.AssumeRoleInput{RoleArn: new(rig.DNSRole), RoleSessionName: &args[1]})
		if err != nil {
			answer = awsclient.Explain(err)
		}
		fmt.Fprintln(ts.Stdout(), answer)
	}
}
