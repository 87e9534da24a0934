package spec

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/fairlead/fairlead/pkg/attribute"
)

// attributes spells each known value as AWS reports it back, or it would look like drift for ever.
func (r *report) attributes(given map[string]string, list path, table attribute.Table, t Type) map[string]string {
	given = r.checkKeys(given, list, "attribute key")
	for _, key := range slices.Sorted(maps.Keys(given)) {
		at := list.entry(key)
		switch a, known := table[key]; {
		case !known:
			if likely := nearest(key, slices.Sorted(maps.Keys(table))); likely != "" {
				r.fail(at, "unknown attribute; did you mean %s?", likely)
			} else {
				// AWS adds attributes, and a spec should not have to wait for a release of Fairlead.
				r.warn(at, "not an attribute that Fairlead knows; it goes to AWS unchecked")
			}
		case a.Field != "":
			r.fail(at, "set this with %s", a.Field)
		case a.Only == attribute.NLB && t == ALB, a.Only == attribute.ALB && t == NLB:
			r.refuse(at, "only an %s has this attribute", strings.ToUpper(a.Only))
		default:
			value, err := parseAttribute(a, given[key])
			if err != nil {
				r.refuse(at, "%v", err)
			}
			given[key] = value
		}
	}
	for _, logs := range []string{"connection_logs", "health_check_logs"} {
		if given[logs+".s3.enabled"] == "true" && given[logs+".s3.bucket"] == "" {
			r.fail(list.entry(logs+".s3.enabled"), "needs %s.s3.bucket", logs)
		}
	}
	return given
}

func parseAttribute(a attribute.Definition, text string) (string, error) {
	if a.Words == "" && a.Bounds == "" {
		return text, nil
	}
	if a.Words != "" {
		if word, err := parseEnum(text, strings.Fields(a.Words)); err == nil || a.Bounds == "" {
			return word, err
		}
	}
	n, err := parseInt(text, a.Bounds)
	if err != nil && a.Words != "" {
		err = fmt.Errorf("unless it is %s, it %w", a.Words, err)
	}
	return strconv.Itoa(int(n)), err
}

func (r *report) targetGroupAttributes(l locatedListener, t Type) map[string]string {
	list := l.at.key("targetGroupAttributes")
	given := r.attributes(l.TargetGroupAttributes, list, attribute.TargetGroup, t)
	if given[attribute.CutWhenUnhealthy] == "true" && given[attribute.UnhealthyDraining] != "" {
		r.fail(list.entry(attribute.UnhealthyDraining), "can be set only while %s is false", attribute.CutWhenUnhealthy)
	}
	if given[attribute.Stickiness] == "true" && l.Protocol == TLS {
		r.fail(list.entry(attribute.Stickiness), "a TLS listener has no stickiness")
	}
	switch kind := given[attribute.StickinessType]; {
	case t == NLB && strings.HasSuffix(kind, "_cookie"):
		r.fail(list.entry(attribute.StickinessType), "must be source_ip on an NLB")
	case t == ALB && kind == "source_ip":
		r.fail(list.entry(attribute.StickinessType), "must be lb_cookie or app_cookie on an ALB")
	}
	for _, keys := range [][2]string{{attribute.DNSFailoverCount, attribute.FailOpenCount}, {attribute.DNSFailoverPercentage, attribute.FailOpenPercentage}} {
		failover, routing := keys[0], keys[1]
		least, _ := strconv.Atoi(given[routing])
		if n, err := strconv.Atoi(given[failover]); err == nil && n < least {
			r.fail(list.entry(failover), "must not be below %s", routing)
		}
	}
	return given
}
