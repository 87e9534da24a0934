//go:build e2e && linux

package kubeadm_test

import (
	"bytes"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"syscall"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/fairlead/fairlead/test/rig"
)

// runKubelet is a node's first process, and never returns. It runs the commands of the static pods as plain processes.
func runKubelet() {
	go serveContainerRuntime()
	go serveHealth()
	go keepRegistered(rig.Must(os.Hostname()))
	for _, name := range staticPods {
		go keepRunning(name)
	}
	select {}
}

var staticPods = []string{"etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"}

func kubeletIsOn() bool { return exists("/run/kubelet.on") }

// manifest is empty for a pod that should not run.
func manifest(name string) []byte {
	if !kubeletIsOn() {
		return nil
	}
	return []byte(readText("/etc/kubernetes/manifests/" + name + ".yaml"))
}

// keepRunning restarts a pod that ends or whose manifest changes. A test breaks a pod with the file /etc/broken-NAME.
func keepRunning(name string) {
	output := rig.Must(os.Create("/var/log/" + name))
	for ; ; time.Sleep(300 * time.Millisecond) {
		var pod struct {
			Spec struct{ Containers []struct{ Command []string } }
		}
		started := manifest(name)
		if exists("/etc/broken-"+name) || yaml.Unmarshal(started, &pod) != nil || len(pod.Spec.Containers) == 0 {
			continue
		}
		command := pod.Spec.Containers[0].Command
		cmd := exec.Command(command[0], command[1:]...)
		cmd.Stdout, cmd.Stderr = output, output
		if err := cmd.Start(); err != nil {
			log.Fatal(err)
		}
		go func() {
			for bytes.Equal(manifest(name), started) && cmd.Process.Signal(syscall.Signal(0)) == nil {
				time.Sleep(300 * time.Millisecond)
			}
			// It may have ended by itself. With the kubelet off, kubeadm reset removes containers at once.
			if _ = cmd.Process.Signal(syscall.SIGTERM); kubeletIsOn() {
				time.Sleep(30 * time.Second)
			}
			_ = cmd.Process.Kill()
		}()
		log.Println(name, "ended:", cmd.Wait())
		time.Sleep(3 * time.Second)
	}
}

// serveHealth has its port only while the kubelet is on, since kubeadm's preflight wants the port free.
func serveHealth() {
	for ; ; time.Sleep(300 * time.Millisecond) {
		if !kubeletIsOn() {
			continue
		}
		server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok") })}
		go func() { _ = server.Serve(rig.Must(net.Listen("tcp", "127.0.0.1:10248"))) }()
		for kubeletIsOn() {
			time.Sleep(300 * time.Millisecond)
		}
		server.Close()
	}
}

// serveContainerRuntime answers the gRPC calls of kubeadm's preflight: the runtime is ready, and has every image.
func serveContainerRuntime() {
	// A protocol buffer's field, for a value shorter than 128 bytes.
	field := func(number byte, value string) string { return string([]byte{number<<3 | 2, byte(len(value))}) + value }
	condition := func(name string) string { return field(1, field(1, name)+"\x10\x01") } // field 2, the status, is true
	answers := map[string]string{
		"Status":      field(1, condition("RuntimeReady")+condition("NetworkReady")),
		"ImageStatus": field(1, field(1, "image-id")+"\x20\x01"), // field 4, the size, is 1
	}
	server := &http.Server{Protocols: new(http.Protocols), Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answer := answers[path.Base(r.URL.Path)]
		w.Header().Set("Content-Type", "application/grpc")
		_, _ = w.Write(append([]byte{0, 0, 0, 0, byte(len(answer))}, answer...))
		w.Header().Set(http.TrailerPrefix+"Grpc-Status", "0")
	})}
	server.Protocols.SetUnencryptedHTTP2(true)
	const socket = "/run/containerd/containerd.sock"
	if err := os.Mkdir(filepath.Dir(socket), 0o755); err != nil {
		log.Fatal(err)
	}
	log.Fatal(server.Serve(rig.Must(net.Listen("unix", socket))))
}

// keepRegistered makes the Node, and the mirror Pod in which kubeadm finds its etcd member.
func keepRegistered(node string) {
	for ; ; time.Sleep(500 * time.Millisecond) {
		if !kubeletIsOn() {
			continue
		}
		if api, ok := connect(readText(kubeletConfig)); ok && register(api, node) {
			time.Sleep(10 * time.Second)
		} else if api, found := connect(readText("/etc/kubernetes/bootstrap-kubelet.conf")); !ok && found {
			tradeTokenForCertificate(api, node)
		}
	}
}

func register(api apiClient, node string) bool {
	var registered struct{ Metadata struct{ UID string } }
	ready := object{"type": "Ready", "status": "True", "lastHeartbeatTime": time.Now().UTC().Format(time.RFC3339)}
	if !api.call(http.MethodPost, "/api/v1/nodes", object{"metadata": object{"name": node, "labels": object{"kubernetes.io/hostname": node}}}, nil) ||
		!api.call(http.MethodPatch, "/api/v1/nodes/"+node+"/status", object{"status": object{"conditions": []object{ready}}}, &registered) {
		return false
	}
	var pod struct {
		Metadata struct{ Labels, Annotations map[string]string }
		Spec     object
	}
	if yaml.Unmarshal(manifest("etcd"), &pod) != nil || pod.Spec == nil {
		return false
	}
	pod.Metadata.Annotations["kubernetes.io/config.mirror"], pod.Spec["nodeName"] = "stand-in", node
	return api.call(http.MethodPost, "/api/v1/namespaces/kube-system/pods", object{"spec": pod.Spec, "metadata": object{
		"name": "etcd-" + node, "labels": pod.Metadata.Labels, "annotations": pod.Metadata.Annotations,
		"ownerReferences": []object{{"apiVersion": "v1", "kind": "Node", "name": node, "uid": registered.Metadata.UID, "controller": true}},
	}}, nil)
}
