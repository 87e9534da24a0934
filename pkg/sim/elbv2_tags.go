package sim

import (
	"cmp"
	"maps"
	"strings"

	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
)

func (w *World) serveBalancerTags() {
	serve(w, func(c *Call, in *elb.DescribeTagsInput) (*elb.DescribeTagsOutput, error) {
		found, err := findAll(c, in.ResourceArns, func(c *Call, arn *string) (elbtypes.TagDescription, error) {
			tags, err := w.findELBTags(c, arn)
			return elbtypes.TagDescription{ResourceArn: arn, Tags: tagList(tags, func(k, v *string) elbtypes.Tag { return elbtypes.Tag{Key: k, Value: v} })}, err
		})
		return &elb.DescribeTagsOutput{TagDescriptions: found}, cmp.Or(err, unless(len(found) > 0, "At least one resource ARN must be specified"))
	})
	serve(w, func(c *Call, in *elb.AddTagsInput) (*elb.AddTagsOutput, error) {
		add, errTags := checkedELBTags(in.Tags)
		found, err := findAll(c, in.ResourceArns, w.findELBTags)
		if err = cmp.Or(errTags, err); err != nil {
			return nil, err
		}
		return &elb.AddTagsOutput{}, addELBTags(found, add)
	})
	serve(w, func(c *Call, in *elb.RemoveTagsInput) (*elb.RemoveTagsOutput, error) {
		found, err := findAll(c, in.ResourceArns, w.findELBTags)
		if err != nil {
			return nil, err
		}
		return &elb.RemoveTagsOutput{}, removeELBTags(found, in.TagKeys)
	})
}

func (w *World) findELBTags(c *Call, arn *string) (Tags, error) {
	switch {
	case strings.Contains(*arn, ":loadbalancer/"):
		b, err := w.findBalancer(c, arn)
		return value(b).tags, err
	case strings.Contains(*arn, ":listener/"):
		l, err := w.findListener(c, arn)
		return value(l).tags, err
	}
	p, err := w.findTargetGroup(c, arn)
	return value(p).tags, err
}

func fromELBTags(list []elbtypes.Tag) Tags {
	return tagsFrom(list, func(t elbtypes.Tag) (_, _ *string) { return t.Key, t.Value })
}

func checkedELBTags(list []elbtypes.Tag) (Tags, error) {
	tags := fromELBTags(list)
	switch {
	case list != nil && len(list) == 0:
		return nil, invalid("Value '[]' at 'tags' failed to satisfy constraint: Member must have length greater than or equal to 1")
	case len(tags) < len(list):
		return nil, typed[elbtypes.DuplicateTagKeysException]("A tag key was specified more than once")
	case len(tags) > maxTags:
		return nil, tooManyTags()
	}
	for _, k := range tags.keys() {
		if !elbTagForm.MatchString(k + tags[k]) {
			return nil, invalid("Tag '%s' failed to satisfy constraint: Member must satisfy regular expression pattern: %s", k, elbTagForm)
		}
	}
	return tags, tags.check("ValidationError")
}

func tooManyTags() error {
	return typed[elbtypes.TooManyTagsException]("A resource may have %d tags", maxTags)
}

func addELBTags(resources []Tags, add Tags) error {
	for _, tags := range resources {
		if len(tags.with(add)) > maxTags {
			return tooManyTags()
		}
	}
	for _, tags := range resources {
		maps.Copy(tags, add)
	}
	return nil
}

func removeELBTags(resources []Tags, keys []string) error {
	for _, tags := range resources {
		maps.DeleteFunc(tags, func(k, _ string) bool { return oneOf(k, keys...) })
	}
	return unless(len(keys) > 0, "At least one tag key must be specified")
}
