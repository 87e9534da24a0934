//go:build e2e && linux

package kubeadm_test

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"os"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/fairlead/fairlead/test/rig"
)

const kubeletConfig = "/etc/kubernetes/kubelet.conf"

type object = map[string]any

// apiClient calls the API as a kubeconfig says.
type apiClient struct {
	cluster map[string]string
	token   string
	tls     *tls.Config
}

func connect(kubeconfig string) (_ apiClient, ok bool) {
	var config struct {
		Clusters []struct{ Cluster map[string]string }
		Users    []struct{ User map[string]string }
	}
	if yaml.Unmarshal([]byte(kubeconfig), &config) != nil || len(config.Users) == 0 {
		return apiClient{}, false
	}
	decode := func(text string) []byte { return rig.Must(base64.StdEncoding.DecodeString(text)) }
	user := config.Users[0].User
	api := apiClient{cluster: config.Clusters[0].Cluster, token: user["token"], tls: &tls.Config{RootCAs: x509.NewCertPool()}}
	api.tls.RootCAs.AppendCertsFromPEM(decode(api.cluster["certificate-authority-data"]))
	if pair, err := tls.X509KeyPair(decode(user["client-certificate-data"]), decode(user["client-key-data"])); err == nil {
		api.tls.Certificates = []tls.Certificate{pair}
	}
	return api, true
}

// call says whether it worked, or what it would create exists.
func (a apiClient) call(method, path string, body object, answer any) bool {
	request := rig.Must(http.NewRequest(method, a.cluster["server"]+path, bytes.NewReader(rig.Must(json.Marshal(body)))))
	request.Header.Set("Content-Type", "application/json")
	if method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/strategic-merge-patch+json")
	}
	if a.token != "" {
		request.Header.Set("Authorization", "Bearer "+a.token)
	}
	response, err := (&http.Client{Timeout: 10 * time.Second, Transport: &http.Transport{TLSClientConfig: a.tls, DisableKeepAlives: true}}).Do(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode >= http.StatusBadRequest && response.StatusCode != http.StatusConflict {
		log.Printf("%s %s: %.300s", method, path, text)
		return false
	}
	return answer == nil || json.Unmarshal(text, answer) == nil
}

// tradeTokenForCertificate writes the kubelet's own kubeconfig, if the controller manager signs its request within half a minute.
func tradeTokenForCertificate(api apiClient, node string) {
	const requests = "/apis/certificates.k8s.io/v1/certificatesigningrequests"
	key := rig.Must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	request := rig.Must(x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{Subject: pkix.Name{CommonName: "system:node:" + node, Organization: []string{"system:nodes"}}}, key))
	var signed struct {
		Metadata struct{ Name string }
		Status   struct{ Certificate string }
	}
	if !api.call(http.MethodPost, requests, object{"metadata": object{"generateName": node + "-"}, "spec": object{
		"request":    pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: request}),
		"signerName": "kubernetes.io/kube-apiserver-client-kubelet", "usages": []string{"digital signature", "client auth"},
	}}, &signed) {
		return
	}
	for start := time.Now(); signed.Status.Certificate == ""; time.Sleep(500 * time.Millisecond) {
		if time.Since(start) > 30*time.Second {
			return
		}
		api.call(http.MethodGet, requests+"/"+signed.Metadata.Name, nil, &signed)
	}
	user := object{
		"client-certificate-data": signed.Status.Certificate,
		"client-key-data":         pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: rig.Must(x509.MarshalECPrivateKey(key))}),
	}
	if err := os.WriteFile(kubeletConfig, rig.Must(json.Marshal(object{
		"apiVersion": "v1", "kind": "Config", "current-context": "node",
		"contexts": []object{{"name": "node", "context": object{"cluster": "node", "user": "node"}}},
		"clusters": []object{{"name": "node", "cluster": api.cluster}},
		"users":    []object{{"name": "node", "user": user}},
	})), 0o600); err != nil {
		log.Fatal(err)
	}
}
