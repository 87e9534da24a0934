package infra

import (
	"strings"
	"testing"

	"github.com/fairlead/fairlead/test/policies"
)

func TestStepsAreGrantedUnlessTheStackIsToldNotTo(t *testing.T) {
	plain, full := stacks()
	stack, err := policies.FromTemplate([]byte(asJSON(plain.template.ToJSON())))
	if err != nil {
		t.Fatal(err)
	}
	for name, firstLine := range map[string]string{
		"kubeadm-steps-fairlead": "set -- '{{ Action }}'", "rke2-steps-fairlead": "set -- rke2 '{{ Action }}'", "k3s-steps-fairlead": "set -- k3s '{{ Action }}'",
	} {
		if !strings.Contains(asJSON(stack.Documents[name]), firstLine) {
			t.Errorf("the stack has no document %s with %s", name, firstLine)
		}
		if !strings.Contains(string(stack.Policy("reconcile", policies.Zone)), `:document/`+name+`"`) {
			t.Errorf("reconcile may not send %s", name)
		}
	}
	if template := asJSON(full.template.ToJSON()); strings.Contains(template, "Command") {
		t.Errorf("a stack with NoBuiltInSteps has a document or a grant for Run Command:\n%s", template)
	}
}
