//go:build e2e && linux

package kubeadm_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/fairlead/fairlead/test/rig"
)

type etcdAnswer struct {
	Header struct {
		MemberID string `json:"member_id"`
	}
	Leader  string
	Members []struct {
		PeerURLs  []string
		IsLearner bool
	}
}

// etcd asks the machine's member, through etcd's JSON gateway.
func (m *machine) etcd(path, body string) (answer etcdAnswer, ok bool) {
	pki := m.path("etc/kubernetes/pki/etcd") + "/"
	pair, err := tls.LoadX509KeyPair(pki+"healthcheck-client.crt", pki+"healthcheck-client.key")
	if err != nil {
		return answer, false
	}
	config := &tls.Config{RootCAs: x509.NewCertPool(), Certificates: []tls.Certificate{pair}}
	config.RootCAs.AppendCertsFromPEM([]byte(readText(pki + "ca.crt")))
	client := http.Client{Timeout: 10 * time.Second, Transport: &http.Transport{DialContext: dialer.DialContext, TLSClientConfig: config, DisableKeepAlives: true}}
	response, err := client.Post("https://"+m.address+":2379/v3/"+path, "application/json", strings.NewReader(body))
	if err != nil {
		return answer, false
	}
	defer response.Body.Close()
	ok = response.StatusCode == http.StatusOK && json.NewDecoder(response.Body).Decode(&answer) == nil
	return answer, ok
}

// members lists the addresses of etcd's members in order, as the machine's member has them. A learner's ends in "?".
func (m *machine) members() (addresses []string) {
	answer, _ := m.etcd("cluster/member/list", "{}")
	for _, member := range answer.Members {
		address := rig.Must(url.Parse(member.PeerURLs[0])).Hostname()
		if member.IsLearner {
			address += "?"
		}
		addresses = append(addresses, address)
	}
	return slices.Sorted(slices.Values(addresses))
}

func (m *machine) leads() bool {
	answer, ok := m.etcd("maintenance/status", "{}")
	return ok && answer.Leader == answer.Header.MemberID
}

// hasQuorum says whether a read through the quorum works.
func (m *machine) hasQuorum() bool {
	_, ok := m.etcd("kv/range", `{"key":"YQ=="}`)
	return ok
}

func addressesOf(machines ...*machine) (addresses []string) {
	for _, m := range machines {
		addresses = append(addresses, m.address)
	}
	return slices.Sorted(slices.Values(addresses))
}
