package infra

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite the tables in docs/security.md, and the copies in test/policies")

func everyGrant(t *testing.T) []grant {
	t.Helper()
	s, err := Props{NoAlarmTopic: true, HostedZones: append(zones(1), HostedZone{ID: "Z2", Records: []string{"*"}, Role: role})}.toSettings()
	if err != nil {
		t.Fatal(err)
	}
	return grants(s)
}

func reads(action string) bool {
	_, verb, _ := strings.Cut(action, ":")
	return slices.ContainsFunc([]string{"Describe", "Get", "BatchGet", "List", "Scan", "Filter"}, func(prefix string) bool { return strings.HasPrefix(verb, prefix) })
}

func TestEveryWriteIsBound(t *testing.T) {
	for _, g := range everyGrant(t) {
		// CreateSecurityGroup must pass on the group as well, and CreateSnapshots on the instance, where they are bound.
		onVolumes := slices.Equal(g.actions, []string{"ec2:CreateSnapshots"}) && strings.HasSuffix(g.on[0], ":volume/*")
		wide := slices.ContainsFunc(g.on, func(arn string) bool {
			return !strings.Contains(arn, "fairlead") && !strings.HasSuffix(arn, ":vpc/*")
		})
		for _, action := range g.actions {
			switch {
			case strings.Contains(action, "*"):
				t.Errorf("%s is a wildcard", action)
			case reads(action), action == "sts:AssumeRole" && len(g.when) > 0:
			case g.to&reader != 0:
				t.Errorf("a reader may %s", action)
			case wide && !onVolumes && len(g.when) == 0:
				t.Errorf("%s is allowed on %v with no condition", action, g.on)
			case strings.HasPrefix(action, "ssm:") && g.to&(register|deregister) != 0:
				t.Errorf("register or deregister may %s", action)
			case strings.HasPrefix(action, "ssm:") && g.to&reconcile != 0 && strings.Contains(fmt.Sprint(g.on), "/clusters"):
				t.Errorf("reconcile may %s on a spec", action)
			}
		}
	}
}

// table lists grants as docs/security.md does. Grants with one reason share a row.
func table(granted []grant, indirect bool) string {
	var rows []grant
	for _, g := range granted {
		if at := slices.IndexFunc(rows, func(row grant) bool { return row.why == g.why }); at >= 0 {
			rows[at].to |= g.to
			rows[at].actions = slices.Concat(rows[at].actions, g.actions)
		} else if g.indirect == indirect {
			rows = append(rows, g)
		}
	}
	out := "| Actions | Who | Why |\n|---|---|---|\n"
	for _, row := range rows {
		var who []string
		for bit, name := range []string{"register", "deregister", "reconcile", "reader", "operator", "local", "local", "local"} {
			if row.to&(1<<bit) != 0 {
				who = append(who, name)
			}
		}
		actions := slices.Compact(slices.Sorted(slices.Values(row.actions)))
		holders := strings.Replace(strings.Join(who, ", "), "register, deregister, reconcile", "all functions", 1)
		out += fmt.Sprintf("| `%s` | %s | %s |\n", strings.Join(actions, "`, `"), holders, row.why)
	}
	return out
}

func TestTheSecurityPageGivesEachActionItsReason(t *testing.T) {
	const page = "../docs/security.md"
	content, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	want := string(content)
	for name, indirect := range map[string]bool{"called": false, "indirect": true} {
		open, end := "<!-- "+name+" -->\n", "<!-- end -->\n"
		before, rest, _ := strings.Cut(want, open)
		_, after, _ := strings.Cut(rest, end)
		want = before + open + table(everyGrant(t), indirect) + end + after
	}
	keepCurrent(t, page, want)
}
