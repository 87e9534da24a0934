package names

import (
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// A release that derived other names would lose track of every balancer made before it.
func TestAWSNamesNeverChange(t *testing.T) {
	prod := Cluster{Default, "prod"}
	for _, c := range [][2]string{
		{prod.Balancer("api"), "fl-prod-api-5e6d36c8"},
		{prod.TargetGroup("api", 6443, "TCP", "6443", "instance", "ipv4"), "fl-prod-api-6443-6e6af323"},
		{prod.TargetGroup("api", 6443, "TCP", "6443", "instance", "ipv6"), "fl-prod-api-6443-b6682bea"},
		{prod.RuleMark("api"), "fairlead:fairlead/prod/api"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %s, want %s", c[0], c[1])
		}
	}
}

func TestAwkwardNamesStayValidAndApart(t *testing.T) {
	valid := regexp.MustCompile(`^fl-([A-Za-z0-9-]{0,28})[0-9a-f]$`)
	long := strings.Repeat("cluster.", 15)
	seen := map[string]bool{}
	for _, deployment := range []Deployment{Default, "other"} {
		for _, cluster := range []string{"a.b", "a_b", "a-b", "a", "internal-a", "---", long + "1", long + "2"} {
			for _, balancer := range []string{"api", "b-api", "api-65535"} {
				c := Cluster{deployment, cluster}
				for _, name := range []string{c.Balancer(balancer), c.TargetGroup(balancer, 65535, "TCP")} {
					if !valid.MatchString(name) || seen[name] {
						t.Errorf("%v, %s: %s is not valid, or not the first", c, balancer, name)
					}
					seen[name] = true
				}
			}
		}
	}
}

func TestAShellGetsBackTheSameWords(t *testing.T) {
	words := []string{"plain", "", "two words", "it's", `"$HOME"`, "*", "a;b", "~", `back\slash`, "line\nbreak", "été"}
	out, err := exec.CommandContext(t.Context(), "sh", "-c", Shell(append([]string{"printf", "%s|"}, words...)...)).Output()
	if got := strings.Split(strings.TrimSuffix(string(out), "|"), "|"); err != nil || !slices.Equal(got, words) {
		t.Errorf("got %q, %v; want %q", got, err, words)
	}
}

func TestCommandsNameWhatIsNotTheDefault(t *testing.T) {
	for _, c := range [][2]string{
		{Cluster{Default, "prod"}.Command("allow"), "fairlead allow prod"},
		{Cluster{"blue", "prod"}.Command("adopt", "old api"), "fairlead adopt --deployment blue prod 'old api'"},
		{Cluster{Default, "-prod"}.Command("status"), "fairlead status -- -prod"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %s, want %s", c[0], c[1])
		}
	}
}
