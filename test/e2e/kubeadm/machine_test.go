//go:build e2e && linux

package kubeadm_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/fairlead/fairlead/test/rig"
)

// The test itself is the VPC's router, resolver, balancer and AWS endpoint.
const (
	gateway         = "10.0.0.1"
	balancerAddress = gateway + ":6443"
)

// network is a bridge, and the programs of the machines on it.
type network struct {
	t   *testing.T
	env []string
}

func newNetwork(t *testing.T) network {
	run(t, "sh", "-ec", "ip link set lo up; ip link add name vpc address 02:00:00:00:00:01 type bridge; ip address add "+gateway+"/16 dev vpc; ip link set vpc up")
	recorded, programs := t.TempDir(), t.TempDir()
	link := func(target, folder, name string) { run(t, "ln", "-s", target, filepath.Join(folder, name)) }
	for folder, names := range tools {
		for _, name := range names {
			link(filepath.Join(root, ".tools", folder, name), programs, name)
		}
	}
	for _, name := range []string{"kubeadm", "aws", "curl", "openssl"} {
		link(rig.Must(filepath.Abs("testdata/recorded")), recorded, name)
	}
	link(rig.Must(filepath.Abs("testdata/systemctl")), programs, "systemctl")
	link("/bin/false", programs, "modprobe") // kubeadm's preflight would load a module into the real kernel
	return network{t, []string{
		"PATH=" + recorded + ":" + programs + ":/usr/sbin:/usr/bin:/sbin:/bin", "HOME=/var/lib",
		"AWS_EC2_METADATA_DISABLED=true", "AWS_ACCESS_KEY_ID=test", "AWS_SECRET_ACCESS_KEY=test", "AWS_REGION=us-east-1", "AWS_ENDPOINT_URL=http://" + gateway,
		"GOGC=400", // memory is easier to come by than processors
	}}
}

// machine is a set of namespaces, with its own /etc, /var and /run. Its first process is the stand-in kubelet.
type machine struct {
	network
	id, address string
	// disk is the folder that has its /etc and /var, and outlasts it.
	disk  string
	first *exec.Cmd
}

func (n network) start(id, address string) *machine {
	m := &machine{network: n, id: id, address: address, disk: rig.Must(os.MkdirTemp("", id))}
	for path, text := range map[string]string{
		"etc/passwd":                     "root:x:0:0::/var/lib:/bin/sh\n",
		"etc/hosts":                      "127.0.0.1 localhost\n" + address + " " + id + "\n",
		"etc/resolv.conf":                "nameserver " + gateway + "\n",
		"etc/systemd/system/.keep":       "",
		"var/lib/cloud/data/instance-id": id + "\n",
		"var/log/console":                "",
	} {
		writeText(n.t, m.path(path), text)
	}
	m.first = exec.Command("sh", "-ec", `mount --make-rprivate /; mount -t proc proc /proc; mount -t tmpfs tmpfs /run
		cp -a /etc/ld.so.cache /etc/alternatives "$1/etc" || true
		mount --bind "$1/etc" /etc; mount --bind "$1/var" /var; ln -s /run /var/run
		echo "$2" >/proc/sys/kernel/hostname; echo 1 >/proc/sys/net/ipv4/ip_forward
		exec "$3" >/var/log/kubelet 2>&1`, "sh", m.disk, id, rig.Must(os.Executable()))
	m.first.Env = append([]string{role + "=kubelet"}, n.env...)
	m.first.Stderr = os.Stderr
	m.first.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET | syscall.CLONE_NEWNS | syscall.CLONE_NEWPID | syscall.CLONE_NEWUTS}
	if err := m.first.Start(); err != nil {
		panic(err)
	}
	// Nothing may run on the machine before it has its own folders.
	for start := time.Now(); !exists(m.path("var/log/kubelet")); time.Sleep(20 * time.Millisecond) {
		if time.Since(start) > time.Minute {
			panic(id + " did not get its own folders")
		}
	}
	m.addInterface("eth0", address+"/16")
	m.must("ip link set lo up; ip route add default via " + gateway)
	return m
}

func (m *machine) pid() string { return strconv.Itoa(m.first.Process.Pid) }

func (m *machine) addInterface(name, address string) {
	port := name + "-" + m.pid()
	run(m.t, "sh", "-ec", fmt.Sprintf("ip link add name %[1]s type veth peer name %s netns %s; ip link set %[1]s master vpc up", port, name, m.pid()))
	m.must(fmt.Sprintf("ip address add %s dev %s; ip link set %[2]s up", address, name))
}

func (m *machine) path(name string) string { return filepath.Join(m.disk, name) }

// shell runs a script as root on the machine.
func (m *machine) shell(script string, args ...string) (exit int, output string) {
	cmd := exec.Command("nsenter", append([]string{"--target", m.pid(), "--net", "--mount", "--uts", "--pid", "sh", "-c", script, "sh"}, args...)...)
	cmd.Env, cmd.WaitDelay = m.env, time.Second
	text, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		return 127, err.Error()
	}
	return cmd.ProcessState.ExitCode(), string(text)
}

func (m *machine) must(script string) string {
	m.t.Helper()
	exit, output := m.shell("set -e\n" + script)
	if exit != 0 {
		m.t.Errorf("on %s: %s: exit %d\n%s", m.id, script, exit, output)
	}
	return output
}

// runUserData does what cloud-init does.
func (m *machine) runUserData(script string) {
	const path = "/var/lib/cloud/instance/scripts/part-001"
	writeText(m.t, m.path(path), script)
	m.must("chmod 700 " + path + "; " + path)
}

// powerOff ends all its processes at once. The first is never waited for, so its id is never another process's.
func (m *machine) powerOff() { _ = m.first.Process.Kill() }

func (m *machine) console() string { return readText(m.path("var/log/console")) }

func (m *machine) says(text string) bool { return strings.Contains(m.console(), text) }

// ran counts the recorded command lines that start with a text.
func (m *machine) ran(command string) int {
	return strings.Count("\n"+readText(m.path("var/log/commands")), "\n"+command)
}

func (m *machine) logTails() {
	for name, size := range map[string]int{"console": 3000, "kubelet": 800, "etcd": 600, "kube-apiserver": 600} {
		if text := readText(m.path("var/log/" + name)); text != "" {
			m.t.Logf("the %s log of %s (%s) ends:\n%s", name, m.id, m.address, text[max(0, len(text)-size):])
		}
	}
}
