package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/route53"
	r53types "github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/rig"
)

func specWith(fields string) string {
	return "nodes: {autoScalingGroups: [cp]}\nloadBalancers: [{name: api, " + fields + "}]\n"
}

func (o *operator) specWithRecord() string {
	return specWith("dns: [{name: api.example.com, zoneId: " + o.Zone + "}]")
}

// exits runs the command on a spec, and gives all that it printed with no line breaks.
func (o *operator) exits(code int, text string, args ...string) string {
	o.T.Helper()
	o.stdin = strings.NewReader(text)
	got := o.run(args...)
	if got.code != code {
		o.T.Fatalf("fairlead %v: exit code %d, want %d\n%s%s", args, got.code, code, got.stdout, got.stderr)
	}
	o.T.Logf("fairlead %v\n%s%s", args, got.stdout, got.stderr)
	return strings.Join(strings.Fields(got.stdout+got.stderr), " ")
}

func (o *operator) setRecord(zone, name string, kind r53types.RRType, values ...string) {
	set := &r53types.ResourceRecordSet{Name: &name, Type: kind, TTL: new(int64(30))}
	for _, value := range values {
		set.ResourceRecords = append(set.ResourceRecords, r53types.ResourceRecord{Value: &value})
	}
	rig.Must(o.Route53.ChangeResourceRecordSets(o.T.Context(), &route53.ChangeResourceRecordSetsInput{
		HostedZoneId: &zone, ChangeBatch: &r53types.ChangeBatch{Changes: []r53types.Change{{Action: "UPSERT", ResourceRecordSet: set}}},
	}))
}

// pointAtNodes makes api.example.com a plain A record, and returns it.
func (o *operator) pointAtNodes(ids []string, others ...string) sim.Record {
	for _, id := range ids {
		node, _ := o.Instance(id)
		others = append(others, node.IP)
	}
	o.setRecord(o.Zone, "api.example.com", "A", others...)
	return o.Records()[0]
}

func (o *operator) recordStays(want sim.Record) {
	o.T.Helper()
	time.Sleep(20 * time.Minute)
	if got := o.Records(); !slices.Equal(got, []sim.Record{want}) {
		o.T.Fatalf("the records are %v, want %v", got, want)
	}
}

// recordMoves connects from the moment that the name leads to the balancer.
func (o *operator) recordMoves() {
	o.T.Helper()
	if !o.Await(30*time.Minute, func() bool { return o.Records()[0].Alias != "" }) {
		o.T.Fatalf("the record has not moved: %v", o.Status().Findings)
	}
	client := o.Connect(sim.Client{Name: o.Records()[0].Alias})
	time.Sleep(5 * time.Minute)
	o.Unbroken(client)
}

func TestAPlainRecordMovesOnceApprovedAndCanGoBack(t *testing.T) {
	operate(t, func(o *operator) {
		nodes := o.EtcdNodes(3)
		plain := o.pointAtNodes(nodes)
		o.Put(o.specWithRecord())
		o.recordStays(plain)
		o.says(o.Finding(finding.RecordConflict).Remedy, "fairlead approve prod")
		o.says(o.exits(0, "", "approve", "prod", "--yes"), "Needs approval: ! record/api.example.com")
		o.recordMoves()
		o.exits(0, "", "wait", "prod", "--for", "serving")

		// The approval does not cover what someone does in an emergency.
		o.recordStays(o.pointAtNodes(nodes))
		o.exits(0, "", "approve", "prod", "--yes")
		o.recordMoves()

		o.says(o.exits(1, specWith(""), "apply", "prod", "-f", "-", "--yes"), "goes back to the nodes' own addresses")
		o.exits(0, specWith(""), "apply", "prod", "-f", "-", "--yes", "--approve")
		o.recordStays(plain)
	})
}

func TestAPlainRecordWaitsForTheBalancerToServe(t *testing.T) {
	operate(t, func(o *operator) {
		nodes := o.EtcdNodes(3)
		plain := o.pointAtNodes(nodes, "10.9.9.9")
		o.everyNode(func(n *sim.Node) { n.Sick = true })
		o.says(o.exits(1, o.specWithRecord(), "apply", "prod", "-f", "-", "--yes"), "moves a record off the nodes' own addresses")
		o.exits(0, o.specWithRecord(), "apply", "prod", "-f", "-", "--yes", "--approve", "--no-wait")
		o.recordStays(plain)
		o.everyNode(func(n *sim.Node) { n.Sick = false })
		o.recordMoves()

		o.exits(0, specWith(""), "apply", "prod", "-f", "-", "--yes", "--approve")
		plain.Values = strings.TrimPrefix(plain.Values, "10.9.9.9\n") // no node has that address
		o.recordStays(plain)
	})
}

func TestAFirstApplySeesAPlainRecordMove(t *testing.T) {
	operate(t, func(o *operator) {
		o.pointAtNodes(o.EtcdNodes(3))
		o.says(o.exits(0, o.specWithRecord(), "apply", "prod", "-f", "-", "--yes", "--approve"), "Cluster prod is serving")
		o.recordMoves()
	})
}

func TestAPlainRecordOfOtherMachinesNeverMoves(t *testing.T) {
	operate(t, func(o *operator) {
		o.EtcdNodes(3)
		theirs := o.pointAtNodes(nil, "10.9.9.9")
		o.PutApproved(o.specWithRecord())
		o.recordStays(theirs)
		o.Finding(finding.RecordConflict)
	})
}

// listZone stores what the stack does for a zone in hostedZones.
func (o *operator) listZone() {
	rig.Must(o.SSM.PutParameter(o.T.Context(), &ssm.PutParameterInput{Name: new(names.Default.ZoneRoles()), Value: &o.Zone, Type: "String"}))
}

func TestAdoptFindsTheRecordsThatLeadToTheBalancer(t *testing.T) {
	operate(t, func(o *operator) {
		live := o.build(layout{listeners: []theirListener{{port: 6443, nodes: o.EtcdNodes(3)}}})
		o.listZone()
		ungranted := o.AddHostedZone("example.org")
		o.setRecord(ungranted, "k8s.example.org", "CNAME", live.DNSName)
		o.setRecord(o.Zone, "old.example.com", "CNAME", live.DNSName)
		o.setRecord(o.Zone, "*.apps.example.com", "CNAME", live.DNSName)
		o.setRecord(o.Zone, "www.example.com", "CNAME", "elsewhere.example.net")
		o.says(o.exits(1, "", "adopt", "prod", "theirs"), "name: api.example.com", "not every hosted zone could be searched")

		o.env["CALLER"] = "cli/admin"
		got := o.takeOver()
		o.says(got.stderr, "hostedZones="+ungranted+":k8s.example.org", "old.example.com", "would turn its CNAME", "*.apps.example.com")
		if strings.Count(got.stdout, "zoneId") != 1 || !strings.Contains(got.stdout, "name: api.example.com") || strings.Contains(got.stderr, "www.") {
			o.T.Errorf("got %+v", got)
		}
	})
}

func TestAdoptLeavesStepsOnAndSaysSo(t *testing.T) {
	for port, want := range map[int32]string{10250: "with its kubeadm script", 9345: "with its rke2 script", 8132: "no script that takes a k0s node", 22623: ""} {
		operate(t, func(o *operator) {
			o.nodesAdmitting(sim.TCP(6443, o.VPC.CIDR), sim.TCP(port, o.VPC.CIDR))
			o.build(layout{listeners: []theirListener{{port: 6443, attachTo: []string{rig.Group}}, {port: port, attachTo: []string{rig.Group}}}})
			got := o.mustRun("", "adopt", "prod", "theirs", "--yes")
			if o.says(got.stderr, want); strings.Contains(got.stdout, "steps") || strings.Contains(got.stderr, "steps: none") != (want != "") {
				o.T.Errorf("with port %d: %+v", port, got)
			}
		})
	}
}

// The e2e test of the same steps has Terraform, and no connections.
func TestAHandOverFailsNoConnectionUpToAGuardedRoll(t *testing.T) {
	operate(t, func(o *operator) {
		old := o.EtcdNodes(3)
		o.listZone()
		attributes := map[string]string{"preserve_client_ip.enabled": "false"}
		o.build(layout{crossZone: true, listeners: []theirListener{{port: 6443, httpsCheck: true, attachTo: []string{rig.Group}, attributes: attributes}}})
		time.Sleep(2 * time.Minute) // until the record resolves
		client := o.Connect(sim.Client{Name: "api.example.com", Every: 2 * time.Second})
		got := o.takeOver()
		o.says(got.stderr, "the roll guard is off there until you set detach: true")
		o.Finding(finding.GroupAttached)
		o.applySpec(strings.Replace(got.stdout, "    awsName:", "    detach: true\n    awsName:", 1))
		time.Sleep(70 * time.Minute)
		if s := o.Converge(); len(s.Findings) > 0 {
			o.T.Errorf("the findings are %v", s.Findings)
		}
		o.Roll(sim.TerminateFirst)
		if voters, whole := o.Voters(); len(voters) != 3 || !whole || slices.ContainsFunc(voters, func(id string) bool { return slices.Contains(old, id) }) {
			o.T.Errorf("after the roll of %v, etcd's voters are %v", old, voters)
		}
		o.Unbroken(client)
	})
}

func TestFailOnCountsOnlyWhatTheEditBrings(t *testing.T) {
	folder := t.TempDir()
	operate(t, func(o *operator) {
		o.EtcdNodes(3)
		o.Boot(specWith(""))
		o.Scale(rig.Group, 0)
		time.Sleep(time.Hour)
		planFolder := func(code int, text string) string {
			o.Check(os.WriteFile(filepath.Join(folder, "prod.yaml"), []byte(text), 0o600))
			return o.exits(code, "", "plan", "-f", folder, "--fail-on", "critical")
		}
		o.says(planFolder(0, specWith("")), "has anyway: critical no-healthy-target")
		o.says(planFolder(2, "tags: {team: a}\n"+specWith("")), "has anyway: critical no-healthy-target")
		o.says(planFolder(1, strings.Replace(specWith(""), "[cp]", "[cp, pc]", 1)), "--fail-on refuses the plan for cluster prod: critical selector-empty")
		o.exits(1, "", "plan", "prod", "--fail-on", "critical")
	})
}

func TestARollbackSaysWhatToSetForAListenerToGo(t *testing.T) {
	operate(t, func(o *operator) {
		o.EtcdNodes(3)
		o.Boot(specWith(""))
		o.Boot(specWith("listeners: [{port: 6443}, {port: 443, targetPort: 6443}]"))
		o.says(o.exits(0, "", "rollback", "prod", "--yes"), "would result: warning removal-blocked: listener/api:443", "set deletionProtection: false on balancer/api, apply that")
		o.exits(0, specWith("deletionProtection: false"), "apply", "prod", "-f", "-", "--yes", "--approve")
		if listeners := o.Live("api").Listeners; len(listeners) != 1 {
			o.T.Errorf("after the remedy there are %d listeners", len(listeners))
		}
	})
}

func TestAPlanRemembersAHealthCheckThatWasUndone(t *testing.T) {
	operate(t, func(o *operator) {
		o.EtcdNodes(3)
		o.Boot(specWith(""))
		bad := specWith("healthCheck: {protocol: HTTPS, path: /nowhere}")
		o.PutApproved(bad)
		time.Sleep(20 * time.Minute)
		o.Finding(finding.HealthCheckUndone)
		o.says(o.exits(0, bad, "plan", "prod", "-f", "-"), "health-check-undone")
		o.says(o.exits(2, "tags: {team: a}\n"+bad, "plan", "prod", "-f", "-"), "was undone, and now it is tried again")
		if got := o.exits(2, specWith(""), "plan", "prod", "-f", "-"); strings.Contains(got, "undone") {
			o.T.Error("the plan of the corrected check speaks of the old one")
		}
	})
}

func TestOneCauseOnThreeNodesAndTwoPortsIsOneFinding(t *testing.T) {
	operate(t, func(o *operator) {
		closed := o.AddSecurityGroup(sim.SecurityGroup{Ingress: []sim.Rule{sim.TCP(22, o.VPC.CIDR)}})
		nodes := o.AddGroup(sim.Group{Name: rig.Group, Size: 3, Node: sim.Node{SecurityGroups: []string{closed}}})
		slices.Sort(nodes)
		got := o.exits(2, "preset: rke2\n"+specWith(""), "plan", "prod", "-f", "-")
		o.says(got, fmt.Sprintf("node-port-closed: instance/%s, instance/%s, instance/%s", nodes[0], nodes[1], nodes[2]), "on port 6443", "on port 9345")
		if strings.Count(got, "preserve_client_ip") != 1 || strings.Count(got, "fairlead:allow=") != 1 {
			o.T.Error("an attribute or a tag is listed for each resource")
		}
		if strings.Count(got, "node-port-closed") != 1 || strings.Index(got, "node-port-closed") > strings.Index(got, "Changes:") {
			o.T.Error("the finding is not said once, ahead of the changes")
		}
	})
}

func TestApplyOnHealthyNodesEndsOnceTheyServe(t *testing.T) {
	for seed := range uint64(5) {
		operateSeeded(t, seed+1, func(o *operator) {
			o.EtcdNodes(3)
			for _, text := range []string{specWith(""), o.specWithRecord(), specWith("dns: [{name: api.example.com, zoneId: " + o.Zone + "}], listeners: [{port: 6443}, {port: 443, targetPort: 6443}]")} {
				got := o.exits(0, text, "apply", "prod", "-f", "-", "--yes")
				if o.says(got, "Cluster prod is serving"); strings.Contains(got, "is starting") || strings.Contains(got, "not ready") {
					o.T.Error("it calls a healthy cluster starting or not ready")
				}
			}
		})
	}
}

func TestDestroySaysThatItLeavesEtcdsSnapshots(t *testing.T) {
	for steps, says := range map[string]bool{"": true, ", steps: none": false} {
		operate(t, func(o *operator) {
			o.EtcdNodes(3)
			o.Boot(strings.Replace(specWith("deletionProtection: false"), "[cp]", "[cp]"+steps, 1))
			if got := o.exits(1, "", "destroy", "prod"); strings.Contains(got, "EBS snapshots") != says {
				o.T.Errorf("with %q: %s", steps, got)
			}
		})
	}
}
