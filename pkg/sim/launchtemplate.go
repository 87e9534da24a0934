package sim

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"slices"
	"strconv"

	astypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

// Each group has a launch template of its own, named like itself. Version 1 is its default, and each version has its own image.

// AddTemplateVersion adds a version that differs from the group's by change, and returns its number.
// Only a group that follows $Latest takes it. The change must not call the world.
func (w *World) AddTemplateVersion(name string, change func(*Node)) string {
	defer w.lock()()
	g := w.groups.must(name)
	version := g.addVersion(change)
	if g.TemplateVersion == "$Latest" {
		g.Node = g.nodeOf(len(g.versions))
	}
	return version
}

// SetTemplate adds a version, and has the group's later launches run it. The change must not call the world.
func (w *World) SetTemplate(name string, change func(*Node)) {
	defer w.lock()()
	g := w.groups.must(name)
	if version := g.addVersion(change); g.TemplateVersion != "$Latest" {
		g.TemplateVersion = version
	}
	g.Node = g.versions[len(g.versions)-1].clone()
}

func (g *group) addVersion(change func(*Node)) string {
	next := g.Node.clone()
	change(&next)
	g.versions = append(g.versions, next)
	return strconv.Itoa(len(g.versions))
}

// versionNumber is 0 if the template has no such version.
func (g *group) versionNumber(version string) int {
	number, _ := strconv.Atoi(version)
	if number = cmp.Or(map[string]int{"$Default": 1, "$Latest": len(g.versions)}[version], number); number < 0 || number > len(g.versions) {
		return 0
	}
	return number
}

// nodeOf adds the tags that the group passes on.
func (g *group) nodeOf(version int) Node {
	n := g.versions[version-1].clone()
	n.Tags = n.Tags.with(g.Node.Tags)
	return n
}

// nextLaunch is what the group launches now: while a refresh has a desired configuration, that.
func (g *group) nextLaunch() (_ Node, version int) {
	if g.refreshing() && g.refresh.desired != "" {
		version = g.versionNumber(g.refresh.desired)
		return g.nodeOf(version), version
	}
	return g.Node, g.versionNumber(g.TemplateVersion)
}

func (g *group) templateID() string {
	return fmt.Sprintf("lt-%017x", crc32.ChecksumIEEE([]byte(g.Name)))
}

func (g *group) template(version string) *astypes.LaunchTemplateSpecification {
	return &astypes.LaunchTemplateSpecification{LaunchTemplateId: new(g.templateID()), LaunchTemplateName: new(g.Name), Version: &version}
}

// configuration names a version as the group does: by itself, or within a mixed instances policy.
func (g *group) configuration(version string) *astypes.DesiredConfiguration {
	if !g.MixedInstances {
		return &astypes.DesiredConfiguration{LaunchTemplate: g.template(version)}
	}
	return &astypes.DesiredConfiguration{MixedInstancesPolicy: &astypes.MixedInstancesPolicy{LaunchTemplate: &astypes.LaunchTemplate{
		LaunchTemplateSpecification: g.template(version), Overrides: []astypes.LaunchTemplateOverrides{{InstanceType: new("m7i.large")}},
	}}}
}

// desiredVersion checks a refresh's desired configuration. It is empty if there is none.
func (g *group) desiredVersion(desired *astypes.DesiredConfiguration) (string, error) {
	if desired == nil {
		return "", nil
	}
	mixed := value(value(desired.MixedInstancesPolicy).LaunchTemplate)
	template := value(cmp.Or(desired.LaunchTemplate, mixed.LaunchTemplateSpecification))
	version := valueOr(template.Version, "$Default")
	switch {
	case (template.LaunchTemplateId == nil) == (template.LaunchTemplateName == nil):
		return "", invalid("Valid requests must contain either launchTemplateId or LaunchTemplateName")
	case value(template.LaunchTemplateId) != g.templateID() && value(template.LaunchTemplateName) != g.Name, g.MixedInstances != (len(mixed.Overrides) > 0):
		return "", unsimulated("a refresh to another launch template or other instance types")
	case g.versionNumber(version) == 0:
		return "", invalid("You must use a valid fully-formed launch template. Launch template version does not exist.")
	}
	return version, nil
}

func (i *instance) image() string { return fmt.Sprintf("ami-%017x", 0xa11ce0000+i.version) }

func (w *World) describeTemplateVersions(c *Call, in *ec2.DescribeLaunchTemplateVersionsInput) (*ec2.DescribeLaunchTemplateVersionsOutput, error) {
	at := slices.IndexFunc(w.groups.values, func(g *group) bool { return g.templateID() == value(in.LaunchTemplateId) })
	switch {
	case in.LaunchTemplateId == nil || len(in.Versions)+len(in.Filters) > 0:
		return nil, unsimulated("DescribeLaunchTemplateVersions with anything but an id")
	case at < 0:
		return nil, refusal("InvalidLaunchTemplateId.NotFound", "The specified launch template, with template ID %s, does not exist.", *in.LaunchTemplateId)
	}
	var all []ec2types.LaunchTemplateVersion
	for number := int64(len(w.groups.values[at].versions)); number > 0; number-- {
		all = append(all, ec2types.LaunchTemplateVersion{LaunchTemplateId: in.LaunchTemplateId, VersionNumber: new(number), DefaultVersion: new(number == 1)})
	}
	newestFirst := func(v ec2types.LaunchTemplateVersion) string { return fmt.Sprint(999_999 - *v.VersionNumber) }
	found, next, err := page(w, c, all, newestFirst, in.NextToken, valueOr(in.MaxResults, 200))
	return &ec2.DescribeLaunchTemplateVersionsOutput{LaunchTemplateVersions: found, NextToken: next}, cmp.Or(inRange("maxResults", in.MaxResults, 1, 200), err)
}
