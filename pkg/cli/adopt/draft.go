package adopt

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/fairlead/fairlead/pkg/attribute"
	"github.com/fairlead/fairlead/pkg/balancer"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/resource"
	"github.com/fairlead/fairlead/pkg/spec"
)

// Draft is the spec to print, and the tags to set.
type Draft struct {
	// Name is the balancer's name in the spec.
	Name     string
	Text     []byte
	Notes    []string
	Taggings []resource.Tagging
	// NeedsApply means that Text is not the stored spec.
	NeedsApply bool
	// StoreFirst means that Text must be stored before the tags are set: the stored
	// spec has state: released, under which the next sweep would take them off again.
	StoreFirst bool
}

func (d *Draft) note(format string, args ...any) {
	d.Notes = append(d.Notes, fmt.Sprintf(format, args...))
}

// Plan works out how the cluster takes over the balancer, or says why it must not.
func Plan(in Input) (Draft, error) {
	entry, listed := in.StoredEntry()
	switch {
	case in.Live != nil && otherOwner(in.Cluster, in.Live.Tags) != "":
		return Draft{}, fmt.Errorf("%s belongs to %s; release it there first", in.Live.Name, otherOwner(in.Cluster, in.Live.Tags))
	case in.Stored.State == spec.Absent:
		return Draft{}, fmt.Errorf("cluster %s has state: absent, so Fairlead would delete what it adopts; finish destroying it, or change the state", in.Cluster.Name)
	case listed && in.Name != "" && in.Name != entry.Name:
		return Draft{}, fmt.Errorf("the stored spec already lists it as %s; leave out --name", entry.Name)
	case listed:
		return in.retag(entry)
	case in.Stored.State == spec.Released:
		return Draft{}, fmt.Errorf("cluster %s has state: released; first adopt a balancer that its spec lists, or delete the spec", in.Cluster.Name)
	}
	return in.describe()
}

// retag puts the missing tags on a balancer that the stored spec lists.
func (in Input) retag(entry spec.LoadBalancer) (d Draft, err error) {
	d = Draft{Name: entry.Name, Text: in.StoredText}
	d.note("the stored spec already lists it as %s, and is what is printed", entry.Name)
	if in.Live == nil {
		return d, nil
	}
	if in.Stored.State == spec.Released {
		d.note("the spec has state: released, so it is stored again with state: active")
		d.StoreFirst = true
		if d.Text, err = spec.WithState(d.Text, spec.Active); err != nil {
			return d, err
		}
	}
	var listeners []listener
	for _, l := range in.Live.Listeners {
		if l.Tags[names.TagTemporary] != "" || in.asksFor(l.Port) && listsPort(entry, l.Port) {
			listeners = append(listeners, in.inspect(l))
		}
	}
	for _, port := range in.Ports {
		if !listsPort(entry, port) {
			return d, fmt.Errorf("the stored spec does not list port %d on %s; add it there, and adopt the port then", port, entry.Name)
		}
	}
	if d.Taggings, err = in.ownershipTags(d.Name, listeners); len(d.Taggings) > 0 {
		d.note("Fairlead brings what is tagged in line with that spec at once, with no apply")
		in.noteConsequences(&d, in.Stored.Nodes, listeners)
	}
	return d, err
}

func listsPort(entry spec.LoadBalancer, port int32) bool {
	return slices.ContainsFunc(entry.Listeners, func(l spec.Listener) bool { return l.Port == port })
}

// describe drafts a spec for a balancer that the cluster does not list yet.
func (in Input) describe() (d Draft, err error) {
	d.NeedsApply = true
	if d.Name, err = in.nameInSpec(); err != nil {
		return d, err
	}
	if in.StoredText != nil {
		d.note("this is the stored spec with one more balancer, and without its comments")
	}
	if in.StoredText != nil && len(in.Groups) > 0 {
		d.note("--group is ignored: the stored spec says which the nodes are")
	}
	if in.Live != nil {
		err = in.describeLive(&d)
	} else {
		err = in.describeSuccessor(&d)
	}
	if s, _, parseErr := spec.Parse(d.Text); parseErr == nil && in.StoredText == nil {
		d.noteSteps(s)
	}
	return d, err
}

// noteSteps says what the default of nodes.steps does to a cluster that had no such thing before.
func (d *Draft) noteSteps(s spec.Spec) {
	const orNone = "If etcd runs elsewhere, or something else removes its members, set nodes.steps: none"
	switch preset := s.Nodes.Steps.Preset; {
	case preset.HasBuiltInSteps():
		d.note("in a roll, Fairlead takes each old node out of etcd with its %s script, which runs as root through the SSM agent; "+
			"a roll stops if the script can't run. If the nodes are not %[1]s's, set preset. %s", preset, orNone)
	case s.Nodes.Steps.On():
		d.note("Fairlead has no script that takes a %s node out of etcd, so a roll stops until nodes.steps names a document of your own. %s", preset, orNone)
	}
}

// describeLive drafts the spec of an NLB or an ALB as it is.
func (in Input) describeLive(d *Draft) error {
	listeners, err := in.askedFor()
	if err != nil {
		return err
	}
	api, err := in.apiListener(listeners)
	if err != nil {
		return err
	}
	s := in.Stored
	if s.Nodes, err = in.selectNodes(d, api.registered); err != nil {
		return err
	}
	if listeners, err = in.choose(d, s, api, listeners); err != nil {
		return err
	}
	if in.StoredText == nil {
		s.Nodes.Drain = longestDrain(listeners, s.Nodes.Drain)
		if s, err = in.withPreset(s, liveEntry(d.Name, *in.Live, listeners)); err != nil {
			return err
		}
	}
	types := []string{"A"}
	if in.Live.IPAddressType == spec.Dualstack {
		types = append(types, "AAAA")
	}
	var changes []balancer.Action
	if d.Text, changes, err = in.addEntry(s, d.Name, listeners, in.recordsFor(d, in.Live.DNSName, types)); err != nil {
		return fmt.Errorf("nothing was tagged, because %w", err)
	}
	for _, action := range changes {
		d.note("a spec can't keep every live value, and applying this one will %s", action.Change())
	}
	if in.Live.Attributes.Value[attribute.DeletionProtection] != "true" {
		d.note("applying this spec turns the balancer's deletion protection on")
	}
	in.noteConsequences(d, s.Nodes, listeners)
	d.note("stop the tool that made it from managing it, its target groups, their attachments and the records in the spec, or the two will undo each other's changes")
	d.Taggings, err = in.ownershipTags(d.Name, listeners)
	return err
}

func (in Input) nameInSpec() (string, error) {
	name := in.Name
	if in.Live != nil && in.Cluster.Owns(in.Live.Tags) {
		name = cmp.Or(name, in.Live.Tags[names.TagBalancer])
	}
	name = cmp.Or(name, "api")
	if slices.ContainsFunc(in.Stored.LoadBalancers, func(b spec.LoadBalancer) bool { return b.Name == name }) {
		return "", fmt.Errorf("cluster %s already has a balancer named %s; give this one another with --name", in.Cluster.Name, name)
	}
	return name, nil
}

// format returns a spec's text, and the spec as Fairlead will read it from that.
func format(s spec.Spec) (text []byte, parsed spec.Spec, err error) {
	if text, err = spec.Format(s); err != nil {
		return nil, parsed, err
	}
	if parsed, _, err = spec.Parse(text); err != nil {
		return nil, parsed, fmt.Errorf("these values do not make a valid spec:\n%w\nthe draft was:\n%s", err, text)
	}
	return text, parsed, nil
}
