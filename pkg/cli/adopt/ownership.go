package adopt

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/resource"
)

// ownershipTags lists the ownership tags that are missing. The balancer's come last, since they set Fairlead to work on the rest.
func (in Input) ownershipTags(name string, listeners []listener) (missing []resource.Tagging, err error) {
	need := func(id resource.ID, awsID string, tags, more map[string]string) {
		if other := otherOwner(in.Cluster, tags); other != "" {
			err = fmt.Errorf("%s belongs to %s", id, other)
		}
		want := merged(in.Cluster.Ownership(name), more)
		if !maps.Equal(merged(tags, want), tags) && !slices.ContainsFunc(missing, func(t resource.Tagging) bool { return t.AWSID == awsID }) {
			missing = append(missing, resource.Tagging{Resource: id, AWSID: awsID, Tags: want})
		}
	}
	if g := in.FormerSecurityGroup; slices.Contains(in.Live.SecurityGroups, g.ID) {
		need(resource.SecurityGroup.Named(g.ID), g.ID, g.Tags, nil)
	}
	for _, l := range listeners {
		if g := l.targetGroup; g != nil {
			need(resource.TargetGroup.Named(g.Name), g.ARN, g.Tags, targetPortTag(l))
		}
		need(resource.ListenerOf(in.Live.Name, l.Port), l.ARN, l.Tags, nil)
	}
	need(resource.Balancer.Named(in.Live.Name), in.Live.ARN, in.Live.Tags, nil)
	return missing, err
}

// targetPortTag records where the nodes are registered, if that is not the target group's own port, which AWS
// can't change. It is a tag so that it lasts as long as the target group, whatever becomes of the spec and the ledger.
func targetPortTag(l listener) map[string]string {
	if l.targetPort == l.targetGroup.Port && l.targetGroup.Tags[names.TagTargetPort] == "" {
		return nil
	}
	return map[string]string{names.TagTargetPort: strconv.Itoa(int(l.targetPort))}
}

// otherOwner names the cluster that these tags claim a resource for, unless that is this one.
// Either ownership tag is a claim by itself.
func otherOwner(c names.Cluster, tags map[string]string) string {
	deployment, cluster := cmp.Or(tags[names.TagDeployment], string(c.Deployment)), cmp.Or(tags[names.TagCluster], c.Name)
	if deployment == string(c.Deployment) && cluster == c.Name {
		return ""
	}
	return fmt.Sprintf("cluster %q of deployment %q", cluster, deployment)
}
