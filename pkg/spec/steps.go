package spec

import "slices"

// Steps names the script that keeps etcd's members in line with the nodes. At most one field is set.
// The zero value means that the cluster needs no steps.
type Steps struct {
	// Preset asks for the stack's script for that distribution. See HasBuiltInSteps.
	Preset Preset
	// Document is an SSM document of the operator's own.
	Document string
}

// On reports whether old nodes must be taken out of etcd.
func (s Steps) On() bool { return s != Steps{} }

// BuiltInSteps are the distributions for which the stack holds a script.
var BuiltInSteps = []Preset{"kubeadm", "rke2", "k3s"}

// HasBuiltInSteps reports whether the distribution is one of them.
func (p Preset) HasBuiltInSteps() bool { return slices.Contains(BuiltInSteps, p) }

// managesEtcd reports whether the distribution removes old etcd members itself.
func (p Preset) managesEtcd() bool { return p == "openshift" || p.IsKops() }

// defaultSteps is on even where the stack has no script, so that such a cluster's roll stops and does not go on blind.
func (p Preset) defaultSteps() Steps {
	if p.managesEtcd() {
		return Steps{}
	}
	return Steps{Preset: p}
}

const noSteps = "none"

type stepsDoc struct {
	Builtin  string `yaml:"builtin,omitempty" enum:"kubeadm rke2 k3s none" doc:"The stack's script for the preset, or none."`
	Document string `yaml:"document,omitempty" form:"document" doc:"An SSM document of your own, which the StepDocuments prop must name."`
}

// MarshalYAML writes builtin as its value alone.
func (doc stepsDoc) MarshalYAML() (any, error) {
	if doc.Document == "" {
		return doc.Builtin, nil
	}
	type plain stepsDoc
	return plain(doc), nil
}

func (r *report) steps(doc *stepsDoc, at path, preset Preset) (steps Steps, etcdElsewhere bool) {
	switch {
	case doc == nil:
		return preset.defaultSteps(), false
	case (doc.Builtin == "") == (doc.Document == ""):
		r.fail(at, "write either steps: none or steps: {document: NAME}")
	case doc.Builtin == noSteps:
		return Steps{}, true
	case preset.managesEtcd():
		r.fail(at, "%s manages etcd's members itself, and steps would fight it; remove steps", preset)
	case preset == "talos":
		r.fail(at, "Talos has no SSM agent to run steps; remove each old member with talosctl, and write steps: none")
	case doc.Builtin != "" && Preset(doc.Builtin) != preset && r.readable("preset"):
		r.fail(at, "the %s steps don't fit %s; remove steps, or name a document of your own with steps: {document: NAME}", doc.Builtin, preset)
	}
	return Steps{Preset: Preset(doc.Builtin), Document: doc.Document}, false
}

func formatSteps(n Nodes) *stepsDoc {
	switch {
	case n.EtcdElsewhere:
		return &stepsDoc{Builtin: noSteps}
	case n.Steps.Document != "":
		return &stepsDoc{Document: n.Steps.Document}
	}
	return nil
}

// cleanDocument refuses the prefixes that SSM keeps for AWS's documents, some of which run any command.
func cleanDocument(text string) (string, bool) {
	return text, !matches(`(?i)^(aws|amazon|amzn)`, text)
}
