//go:build e2e && linux

package k3s_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/fairlead/fairlead/test/rig"
)

// servers is an etcd and a kube-apiserver. They listen on one port, each on a loopback address of its own.
type servers struct {
	t         *testing.T
	dir, port string
	token     string
}

func newServers(t *testing.T) *servers {
	for _, tool := range []string{"etcd", "kube-apiserver"} {
		if _, err := exec.LookPath(tool); err != nil {
			t.Fatalf("%v; make e2e installs it", err)
		}
	}
	// While this holds the port on one address, nobody else is handed it for all addresses.
	listener := rig.Must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { listener.Close() })
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	s := &servers{t: t, dir: t.TempDir(), port: port, token: rand.Text()}
	s.writeCredentials()
	return s
}

func (s *servers) startEtcd() {
	peer := "http://" + s.at(3)
	s.start("etcd", "--data-dir=etcd", "--unsafe-no-fsync", "--log-level=warn",
		"--listen-client-urls=http://"+s.at(2), "--advertise-client-urls=http://"+s.at(2),
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer)
}

func (s *servers) at(host int) string { return fmt.Sprintf("127.0.0.%d:%s", host, s.port) }

// writeCredentials makes one key, which serves TLS and signs service accounts, and an administrator's token.
func (s *servers) writeCredentials() {
	key := rig.Must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{DNSNames: []string{"kubernetes"}, NotAfter: time.Now().Add(time.Hour)}
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: rig.Must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))})
	for name, content := range map[string][]byte{
		"cert.pem":   certificate,
		"key.pem":    pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: rig.Must(x509.MarshalECPrivateKey(key))}),
		"tokens.csv": []byte(s.token + ",admin,admin,system:masters\n"),
	} {
		s.write(name, content)
	}
}

func (s *servers) write(name string, content []byte) {
	if err := os.WriteFile(filepath.Join(s.dir, name), content, 0o600); err != nil {
		s.t.Error(err)
	}
}

// start runs a process until the test ends, and then shows the end of its log if the test failed.
func (s *servers) start(tool string, args ...string) {
	log := rig.Must(os.Create(filepath.Join(s.dir, tool+".log")))
	defer log.Close()
	cmd := exec.CommandContext(s.t.Context(), tool, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = s.dir, log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} // a test that times out runs no clean-up
	if err := cmd.Start(); err != nil {
		s.t.Fatalf("starting %s: %v", tool, err)
	}
	s.t.Cleanup(func() {
		_ = cmd.Wait() // it was killed
		if text, _ := os.ReadFile(log.Name()); s.t.Failed() {
			s.t.Logf("the log of %s ends:\n%s", tool, text[max(0, len(text)-1000):])
		}
	})
}

func (s *servers) startAPIServer() {
	s.start("kube-apiserver", "--etcd-servers=http://"+s.at(2),
		"--bind-address=127.0.0.10", "--advertise-address=127.0.0.10", "--secure-port="+s.port, "--endpoint-reconciler-type=none",
		"--service-cluster-ip-range=10.96.0.0/24",
		"--tls-cert-file=cert.pem", "--tls-private-key-file=key.pem", "--token-auth-file=tokens.csv", "--authorization-mode=RBAC",
		"--service-account-key-file=key.pem", "--service-account-signing-key-file=key.pem", "--service-account-issuer=https://kubernetes")
}

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for start := time.Now(); !done(); time.Sleep(100 * time.Millisecond) {
		if t.Failed() || time.Since(start) > 5*time.Minute {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}
