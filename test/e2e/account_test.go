//go:build e2e

package e2e_test

import (
	"fmt"
	"net"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"slices"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	scaling "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	dynamo "github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	compute "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	classic "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
)

// The names that the sample events use.
const (
	region     = "us-east-1"
	groupName  = "prod-control-plane"
	sampleNode = "i-0123456789abcdef0"
)

// account is one moto server, behind the proxy.
type account struct {
	t *testing.T
	shell
	proxy   *proxy
	ec2     *ec2.Client
	elb     *elbv2.Client
	classic *classic.Client
	scaling *autoscaling.Client
	ssm     *ssm.Client
	dns     *route53.Client
	table   *dynamodb.Client

	vpc, nodeGroup  string
	private, public []string
}

func startMoto(t *testing.T, settings ...string) *url.URL {
	t.Helper()
	address := freeAddress(t)
	host, port, _ := net.SplitHostPort(address)
	shell{}.with("MOTO_EC2_LOAD_DEFAULT_AMIS=false").with(settings...).serve(t, address, python(t), filepath.Join(root, "test", "e2e", "testdata", "serve_moto.py"), "-H", host, "-p", port)
	return &url.URL{Scheme: "http", Host: address}
}

func connect(t *testing.T, endpoint string) *account {
	cfg := aws.Config{Region: region, BaseEndpoint: &endpoint, Credentials: credentials.NewStaticCredentialsProvider("test", "test", "")}
	return &account{
		t: t, shell: shell{dir: t.TempDir()}.with("AWS_ENDPOINT_URL=" + endpoint),
		ec2: ec2.NewFromConfig(cfg), elb: elbv2.NewFromConfig(cfg), classic: classic.NewFromConfig(cfg), scaling: autoscaling.NewFromConfig(cfg),
		ssm: ssm.NewFromConfig(cfg), dns: route53.NewFromConfig(cfg), table: dynamodb.NewFromConfig(cfg),
	}
}

func newEmptyAccount(t *testing.T, motoSettings ...string) *account {
	t.Helper()
	front := newProxy(startMoto(t, motoSettings...))
	server := httptest.NewServer(front)
	t.Cleanup(server.Close)
	a := connect(t, server.URL)
	a.proxy = front
	return a
}

// newAccount has Fairlead's table, a VPC with a private and a public subnet in
// each of two zones, and an offered group of two nodes.
func newAccount(t *testing.T) *account {
	t.Helper()
	a := newEmptyAccount(t)
	must(a.table.CreateTable(t.Context(), &dynamodb.CreateTableInput{
		TableName: new("fairlead"), BillingMode: dynamo.BillingModePayPerRequest,
		KeySchema:            []dynamo.KeySchemaElement{{AttributeName: new("pk"), KeyType: dynamo.KeyTypeHash}},
		AttributeDefinitions: []dynamo.AttributeDefinition{{AttributeName: new("pk"), AttributeType: dynamo.ScalarAttributeTypeS}},
	}))(t)
	a.addNetwork()
	a.addNodes()
	return a
}

func (a *account) addNetwork() {
	t, ctx := a.t, a.t.Context()
	a.vpc = *must(a.ec2.CreateVpc(ctx, &ec2.CreateVpcInput{CidrBlock: new("10.0.0.0/16")}))(t).Vpc.VpcId
	gateway := must(a.ec2.CreateInternetGateway(ctx, &ec2.CreateInternetGatewayInput{}))(t).InternetGateway.InternetGatewayId
	must(a.ec2.AttachInternetGateway(ctx, &ec2.AttachInternetGatewayInput{VpcId: &a.vpc, InternetGatewayId: gateway}))(t)
	routes := must(a.ec2.CreateRouteTable(ctx, &ec2.CreateRouteTableInput{VpcId: &a.vpc}))(t).RouteTable.RouteTableId
	must(a.ec2.CreateRoute(ctx, &ec2.CreateRouteInput{RouteTableId: routes, DestinationCidrBlock: new("0.0.0.0/0"), GatewayId: gateway}))(t)
	for _, zone := range []string{"a", "b"} {
		a.private = append(a.private, a.addSubnet(zone, "private"))
		a.public = append(a.public, a.addSubnet(zone, "public"))
		must(a.ec2.AssociateRouteTable(ctx, &ec2.AssociateRouteTableInput{RouteTableId: routes, SubnetId: &a.public[len(a.public)-1]}))(t)
	}
}

func (a *account) addSubnet(zone, tier string) string {
	taken := must(a.ec2.DescribeSubnets(a.t.Context(), &ec2.DescribeSubnetsInput{}))(a.t).Subnets
	id := *must(a.ec2.CreateSubnet(a.t.Context(), &ec2.CreateSubnetInput{
		VpcId: &a.vpc, AvailabilityZone: new(region + zone), CidrBlock: new(fmt.Sprintf("10.0.%d.0/24", len(taken))),
	}))(a.t).Subnet.SubnetId
	a.tag(id, "tier", tier)
	return id
}

func (a *account) tag(id, key, value string) {
	must(a.ec2.CreateTags(a.t.Context(), &ec2.CreateTagsInput{Resources: []string{id}, Tags: []compute.Tag{{Key: &key, Value: &value}}}))(a.t)
}

func (a *account) admitVPC(group string, port int32) {
	must(a.ec2.AuthorizeSecurityGroupIngress(a.t.Context(), &ec2.AuthorizeSecurityGroupIngressInput{GroupId: &group, IpPermissions: []compute.IpPermission{
		{IpProtocol: new("tcp"), FromPort: &port, ToPort: &port, IpRanges: []compute.IpRange{{CidrIp: new("10.0.0.0/16")}}},
	}}))(a.t)
}

func (a *account) addNodes() {
	t, ctx := a.t, a.t.Context()
	a.nodeGroup = *must(a.ec2.CreateSecurityGroup(ctx, &ec2.CreateSecurityGroupInput{VpcId: &a.vpc, GroupName: new("nodes"), Description: new("nodes")}))(t).GroupId
	a.tag(a.nodeGroup, "fairlead:allow", "fairlead")
	a.admitVPC(a.nodeGroup, 22)
	must(a.scaling.CreateLaunchConfiguration(ctx, &autoscaling.CreateLaunchConfigurationInput{
		LaunchConfigurationName: new("node"), ImageId: new("ami-12345678"), InstanceType: new("t3.medium"), SecurityGroups: []string{a.nodeGroup},
	}))(t)
	must(a.scaling.CreateAutoScalingGroup(ctx, &autoscaling.CreateAutoScalingGroupInput{
		AutoScalingGroupName: new(groupName), LaunchConfigurationName: new("node"), VPCZoneIdentifier: new(a.private[0] + "," + a.private[1]),
		MinSize: aws.Int32(0), MaxSize: aws.Int32(5), DesiredCapacity: aws.Int32(2),
		Tags: []scaling.Tag{{Key: new("fairlead:allow"), Value: new("fairlead"), PropagateAtLaunch: new(false), ResourceId: new(groupName), ResourceType: new("auto-scaling-group")}},
	}))(t)
}

// nodes gives the group's instance ids, sorted.
func (a *account) nodes() []string {
	var ids []string
	for _, node := range must(a.scaling.DescribeAutoScalingInstances(a.t.Context(), &autoscaling.DescribeAutoScalingInstancesInput{}))(a.t).AutoScalingInstances {
		ids = append(ids, *node.InstanceId)
	}
	return slices.Sorted(slices.Values(ids))
}

// launch grows the group by one node, and gives its id.
func (a *account) launch() string {
	before := a.nodes()
	must(a.scaling.SetDesiredCapacity(a.t.Context(), &autoscaling.SetDesiredCapacityInput{
		AutoScalingGroupName: new(groupName), DesiredCapacity: new(int32(len(before) + 1)),
	}))(a.t)
	return slices.DeleteFunc(a.nodes(), func(id string) bool { return slices.Contains(before, id) })[0]
}

func (a *account) putSpec(spec string) {
	must(a.ssm.PutParameter(a.t.Context(), &ssm.PutParameterInput{Name: new("/fairlead/clusters/prod"), Value: &spec, Type: "String", Overwrite: new(true)}))(a.t)
}
