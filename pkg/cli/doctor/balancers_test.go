package doctor

import (
	"testing"

	"github.com/fairlead/fairlead/pkg/balancer"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/serving"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

func TestDoctorAndTheVerdictAgreeOnEachStateOfABalancer(t *testing.T) {
	s, _, err := spec.Parse([]byte("nodes: {instanceIds: [i-0123456789abcdef0]}\nloadBalancers: [{name: api, awsName: nlb}]"))
	if err != nil {
		t.Fatal(err)
	}
	cluster := names.Cluster{Deployment: names.Default, Name: "prod"}
	for state, want := range map[string]State{"active": OK, "active_impaired": Note, "provisioning": Broken, "failed": Broken} {
		in := balancer.Input{Cluster: cluster, Spec: s}
		in.Members.Snapshot = snapshot.Members{Groups: snapshot.Is([]snapshot.Group{}), Instances: snapshot.Is([]snapshot.Instance{})}
		in.Snapshot.Balancers = map[string]*snapshot.Balancer{"nlb": {
			Name: "nlb", Alias: snapshot.Alias{DNSName: "nlb.elb"}, State: state, Tags: cluster.Ownership("api"),
			Listeners: []snapshot.Listener{{ListenerSettings: snapshot.ListenerSettings{Port: 6443, TargetGroup: "arn"}}},
		}}
		in.Snapshot.TargetGroups = snapshot.TargetGroups{"api": {ARN: "arn", Targets: snapshot.Is([]snapshot.Target{{Health: snapshot.Healthy}})}}

		link, verdict := Diagnose(Input{Input: in}).All()[0], serving.Judge(serving.Input{Input: in}).Verdict
		if link.Name != "balancer" || link.State != want || verdict.Reachable() != (want != Broken) {
			t.Errorf("%s: doctor says %+v, and the verdict is %s", state, link, verdict)
		}
	}
}
