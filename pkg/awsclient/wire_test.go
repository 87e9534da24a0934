package awsclient

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	classic "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/google/go-cmp/cmp"

	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

// These tests are for answers that AWS may give and the simulator does not.

// answer stands in for the network.
type answer func(*http.Request) string

func (a answer) Do(r *http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(a(r)))}, nil
}

func answering(a answer) *Client {
	cfg := aws.Config{Region: "us-east-1", Credentials: aws.AnonymousCredentials{}, HTTPClient: a}
	noParameters := cfg
	noParameters.HTTPClient = answer(func(*http.Request) string { return "{}" })
	return &Client{elb: elb.NewFromConfig(cfg), classic: classic.NewFromConfig(cfg), route53: route53.NewFromConfig(cfg), zoneRoles: &zoneRoles{ssm: ssm.NewFromConfig(noParameters)}}
}

func result(operation, body string) answer {
	return func(*http.Request) string {
		return "<" + operation + "Response><" + operation + "Result>" + body + "</" + operation + "Result></" + operation + "Response>"
	}
}

func check[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestATargetBeingDeregisteredIsDrainingAndItsAddressIsInTheUsualForm(t *testing.T) {
	c := answering(result("DescribeTargetHealth", `<TargetHealthDescriptions><member><Target><Id>2001:0DB8:0:0:0:0:0:1</Id><Port>6443</Port></Target>
		<TargetHealth><State>unhealthy.draining</State><Reason>Target.DeregistrationInProgress</Reason></TargetHealth></member></TargetHealthDescriptions>`))
	got := c.targets(t.Context(), &snapshot.TargetGroup{ARN: "arn"}, &failures{})
	check(t, got, snapshot.Is([]snapshot.Target{{ID: "2001:db8::1", Port: 6443, Health: snapshot.Draining, Reason: "Target.DeregistrationInProgress"}}))
}

func TestABalancersIPv6AddressIsInTheUsualForm(t *testing.T) {
	c := answering(result("DescribeLoadBalancers", `<LoadBalancers><member><LoadBalancerName>api</LoadBalancerName><AvailabilityZones><member>
		<LoadBalancerAddresses><member><IPv6Address>2001:DB8:0:0:0:0:0:99</IPv6Address></member></LoadBalancerAddresses></member></AvailabilityZones></member></LoadBalancers>`))
	found := map[string]snapshot.Balancer{}
	check(t, c.describeBalancers(t.Context())([]string{"api"}, found), nil)
	check(t, found["api"].Subnets, []snapshot.Mapping{{IPv6Address: "2001:db8::99"}})
}

func TestAClassicListenerShowsItsProxyProtocol(t *testing.T) {
	c := answering(result("DescribeLoadBalancers", `<LoadBalancerDescriptions><member><LoadBalancerName>old</LoadBalancerName><ListenerDescriptions>
		<member><Listener><Protocol>TCP</Protocol><LoadBalancerPort>443</LoadBalancerPort><InstanceProtocol>TCP</InstanceProtocol><InstancePort>6443</InstancePort></Listener></member>
		<member><Listener><Protocol>SSL</Protocol><LoadBalancerPort>444</LoadBalancerPort><InstanceProtocol>SSL</InstanceProtocol><InstancePort>8443</InstancePort></Listener></member>
		</ListenerDescriptions><BackendServerDescriptions><member><InstancePort>6443</InstancePort><PolicyNames><member>any</member></PolicyNames></member></BackendServerDescriptions>
		</member></LoadBalancerDescriptions>`))
	found := map[string]snapshot.Classic{}
	check(t, c.describeClassics(t.Context())([]string{"old"}, found), nil)
	check(t, found["old"].Listeners, []snapshot.ClassicListener{
		{Port: 443, Protocol: spec.TCP, InstancePort: 6443, InstanceProtocol: spec.TCP, ProxyProtocol: true},
		{Port: 444, Protocol: spec.TLS, InstancePort: 8443, InstanceProtocol: spec.TLS},
	})
}

func TestAListenerShowsItsALPNPolicyAndMutualTLS(t *testing.T) {
	c := answering(result("DescribeListeners", `<Listeners>
		<member><Port>1</Port><AlpnPolicy><member>HTTP2Only</member></AlpnPolicy><MutualAuthentication><Mode>verify</Mode></MutualAuthentication></member>
		<member><Port>2</Port><AlpnPolicy><member>None</member></AlpnPolicy><MutualAuthentication><Mode>off</Mode></MutualAuthentication></member></Listeners>`))
	listeners, err := c.listeners(t.Context(), "arn")
	check(t, err, nil)
	check(t, convert(listeners, func(l snapshot.Listener) string { return l.ALPNPolicy + " " + l.MutualTLS }), []string{"HTTP2Only verify", " "})
}

func TestRecordsAreListedFromTheNameWithItsFinalDotAndWeightedOnesAreFound(t *testing.T) {
	var start string
	c := answering(func(r *http.Request) string {
		start = r.URL.Query().Get("name")
		return `<ListResourceRecordSetsResponse><ResourceRecordSets><ResourceRecordSet><Name>api.example.com.</Name><Type>A</Type><SetIdentifier>blue</SetIdentifier>
			<AliasTarget><DNSName>dualstack.OLD.elb.amazonaws.com.</DNSName></AliasTarget></ResourceRecordSet></ResourceRecordSets></ListResourceRecordSetsResponse>`
	})
	record := spec.Record{Name: "api.example.com", ZoneID: "Z1"}
	sets, err := c.recordSets(t.Context(), record)
	check(t, err, nil)
	check(t, start, "api.example.com.")
	check(t, sets, []snapshot.RecordSet{{Type: "A"}})
	pointers, err := c.pointers(t.Context(), "Z1")
	check(t, err, nil)
	check(t, pointers, []snapshot.Pointer{{Record: record, Type: "A", Target: "old.elb.amazonaws.com", Routed: true}})
}
