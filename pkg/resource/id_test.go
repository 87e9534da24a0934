package resource

import (
	"slices"
	"testing"
)

func TestIDsKeepTheirTextAndParseBack(t *testing.T) {
	for text, id := range map[string]ID{
		"balancer/api":                             Balancer.Named("api"),
		"classic/old":                              Classic.Named("old"),
		"target-group/fl-api-6443":                 TargetGroup.Named("fl-api-6443"),
		"security-group/sg-1":                      SecurityGroup.Named("sg-1"),
		"auto-scaling-group/a/b in c:1, nodes.x":   AutoScalingGroup.Named("a/b in c:1, nodes.x"),
		"instance/i-1":                             Instance.Named("i-1"),
		"launch-hook/i-1":                          LaunchHook.Named("i-1"),
		"terminate-hook/i-1":                       TerminateHook.Named("i-1"),
		"vpc/vpc-1":                                VPC.Named("vpc-1"),
		"change//change/C1":                        RecordChange.Named("/change/C1"),
		"metrics/arn:aws:x:loadbalancer/net/a/1":   Metrics.Named("arn:aws:x:loadbalancer/net/a/1"),
		"table/fairlead":                           Table.Named("fairlead"),
		"cluster/prod":                             Cluster.Named("prod"),
		"deployment/fairlead":                      Deployment.Named("fairlead"),
		"listener/api:6443":                        ListenerOf("api", 6443),
		"record/api.example.com":                   Record.Named("api.example.com"),
		"record/a.example.com, b.example.com in Z": RecordsIn("Z", "a.example.com", "b.example.com"),
		"parameter/fairlead/clusters/prod":         Parameter.Named("/fairlead/clusters/prod"),
		"nodes":                                    Nodes.All(),
		"nodes.groups":                             Nodes.Named("groups"),
		"auto-scaling-groups":                      AutoScalingGroups.All(),
		"instances":                                Instances.All(),
		"security-groups":                          SecurityGroups.All(),
		"subnets":                                  Subnets.All(),
		"from-a-later-release/x":                   Kind("from-a-later-release").Named("x"),
		"listener/no-port":                         Listener.Named("no-port"),
		"":                                         {},
	} {
		if id.String() != text || Parse(text) != id {
			t.Errorf("%#v is written %q, and %q is read as %#v", id, id, text, Parse(text))
		}
	}
}

func TestOnlyRecordsHaveSeveralNames(t *testing.T) {
	if got := Parse("record/a, b in Z").Names(); !slices.Equal(got, []string{"a", "b"}) {
		t.Errorf("the records are %q", got)
	}
	if got := Parse("auto-scaling-group/a, b").Names(); !slices.Equal(got, []string{"a, b"}) {
		t.Errorf("the group is %q", got)
	}
}
