package infra

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// make e2e runs the rest of the script against real etcd members.
func TestOnlyANodeWithEtcdElsewhereSaysThatItRunsNone(t *testing.T) {
	const own, elsewhere = "127.1.9.1", "https://10.0.9.1:2379,https://10.0.9.2:2379"
	manifest := func(servers string) string {
		return "spec:\n  containers:\n  - command:\n    - kube-apiserver\n    - --etcd-servers=" + servers + "\n"
	}
	for name, c := range map[string]struct {
		files map[string]string
		none  bool
	}{
		"external etcd":                         {map[string]string{"api": manifest(elsewhere)}, true},
		"the join has not begun":                {nil, false},
		"the API's manifest is half written":    {map[string]string{"api": "spec:\n"}, false},
		"etcd's manifest is yet to come":        {map[string]string{"api": manifest("https://127.0.0.1:2379")}, false},
		"the same with IPv6":                    {map[string]string{"api": manifest("https://[::1]:2379")}, false},
		"the same with the node's own address":  {map[string]string{"api": manifest(elsewhere + ",https://" + own + ":2379")}, false},
		"the same with a name for the node":     {map[string]string{"api": manifest("https://node-1:2379"), "certificate": ""}, false},
		"a member, and an API that uses others": {map[string]string{"api": manifest(elsewhere), "etcd": ""}, false},
	} {
		dir := t.TempDir()
		for file, content := range c.files {
			if err := os.WriteFile(filepath.Join(dir, file), []byte(content), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		steps := [][2]string{{"check", "joining"}}
		if c.none {
			steps = append(steps, [2]string{"check", "terminating"}, [2]string{"leave", "drained"}, [2]string{"evict", "terminated"})
		}
		for _, step := range steps {
			cmd := exec.CommandContext(t.Context(), "sh", "kubeadm-steps.sh", step[0], "i-0123456789abcdef0", step[1], own)
			cmd.Env = []string{
				"PATH=" + os.Getenv("PATH"), "ETCD_URL=file://" + dir, "API_MANIFEST=" + dir + "/api", "API_MANIFEST_STOPPED=" + dir + "/stopped",
				"ETCD_MANIFEST=" + dir + "/etcd", "ETCD_CERT=" + dir + "/certificate",
			}
			output, err := cmd.CombinedOutput()
			exit := cmd.ProcessState.ExitCode()
			if c.none && (exit != 0 || string(output) != "etcd: none\n") || !c.none && (exit != 75 || strings.Contains(string(output), "etcd: none")) {
				t.Errorf("%s: %v: %v\n%s", name, step, err, output)
			}
		}
	}
}
