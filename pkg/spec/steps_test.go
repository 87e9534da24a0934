package spec_test

import (
	"strings"
	"testing"

	"github.com/fairlead/fairlead/pkg/spec"
)

func withSteps(preset, steps string) string {
	return "preset: " + preset + "\nnodes: {autoScalingGroups: [cp], steps: " + steps + "}\nloadBalancers: [{name: api}]\n"
}

func TestStepsNameTheStacksDocumentOrTheOperators(t *testing.T) {
	for text, want := range map[string]spec.Steps{
		withSteps("kubeadm", "kubeadm"):               {Preset: "kubeadm"},
		withSteps("kubeadm", "{builtin: Kubeadm}"):    {Preset: "kubeadm"},
		withSteps("rke2", "{document: rke2-steps.2}"): {Document: "rke2-steps.2"},
		withSteps("talos", "none"):                    {},
		withSteps("rke2", "rke2"):                     {Preset: "rke2"},
		least:                                         {Preset: "kubeadm"},
		"preset: k3s\n" + least:                       {Preset: "k3s"},
		"preset: talos\n" + least:                     {Preset: "talos"},
		"preset: kops\n" + least:                      {},
	} {
		s, _, err := spec.Parse([]byte(text))
		if err != nil || s.Nodes.Steps != want {
			t.Fatalf("%s: got %+v, %v", text, s.Nodes.Steps, err)
		}
		roundTrip(t, s)
		if err := validate(t, schema(t), text); err != nil {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestStepsThatCannotWorkAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		withSteps("kops", "{document: mine}"):                      "kops manages etcd's members itself",
		withSteps("openshift", "kubeadm"):                          "openshift manages etcd's members itself",
		withSteps("talos", "{document: mine}"):                     "no SSM agent",
		withSteps("k3s", "kubeadm"):                                "don't fit k3s",
		withSteps("kubeadm", "{}"):                                 "write either",
		withSteps("kubeadm", "{builtin: kubeadm, document: mine}"): "write either",
		withSteps("kubeadm", "mine"):                               "kubeadm",
		withSteps("kubeadm", "{document: AWS-RunShellScript}"):     "not one of AWS's",
		withSteps("kubeadm", "{document: 'a b c'}"):                "an SSM document's name",
	} {
		if got := problems(t, text); len(got) != 1 || !strings.HasPrefix(got[0].Field, "nodes.steps") || !strings.Contains(got[0].Message, want) {
			t.Errorf("%s: got %v, want one problem with %q", text, got, want)
		}
	}
}
