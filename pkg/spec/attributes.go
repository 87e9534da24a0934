package spec

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// attribute is what AWS takes for one key. With no words and no bounds, it takes any text.
type attribute struct {
	only   Type   // empty: both types
	field  string // the field that sets it instead
	words  string
	bounds string // of a whole number
}

const (
	boolean = "true false"

	cutsUnhealthy   = "target_health_state.unhealthy.connection_termination.enabled"
	drainsUnhealthy = "target_health_state.unhealthy.draining_interval_seconds"
)

var balancerAttributes = map[string]attribute{
	"deletion_protection.enabled":       {field: "deletionProtection"},
	"load_balancing.cross_zone.enabled": {field: "crossZone"},
	"access_logs.s3.enabled":            {field: "accessLogs"},
	"access_logs.s3.bucket":             {field: "accessLogs"},
	"access_logs.s3.prefix":             {field: "accessLogs"},
	"idle_timeout.timeout_seconds":      {field: "a listener's idleTimeout"},
	"tcp.idle_timeout.seconds":          {field: "a listener's idleTimeout"},

	"ipv6.deny_all_igw_traffic":  {words: boolean},
	"zonal_shift.config.enabled": {words: boolean},

	"dns_record.client_routing_policy":       {only: NLB, words: "any_availability_zone partial_availability_zone_affinity availability_zone_affinity"},
	"secondary_ips.auto_assigned.per_subnet": {only: NLB, bounds: "0 7"},

	"client_keep_alive.seconds":                                {only: ALB, bounds: "60 604800"},
	"connection_logs.s3.enabled":                               {only: ALB, words: boolean},
	"connection_logs.s3.bucket":                                {only: ALB},
	"connection_logs.s3.prefix":                                {only: ALB},
	"health_check_logs.s3.enabled":                             {only: ALB, words: boolean},
	"health_check_logs.s3.bucket":                              {only: ALB},
	"health_check_logs.s3.prefix":                              {only: ALB},
	"routing.http.desync_mitigation_mode":                      {only: ALB, words: "monitor defensive strictest"},
	"routing.http.drop_invalid_header_fields.enabled":          {only: ALB, words: boolean},
	"routing.http.preserve_host_header.enabled":                {only: ALB, words: boolean},
	"routing.http.x_amzn_tls_kx.enabled":                       {only: ALB, words: boolean},
	"routing.http.x_amzn_tls_version_and_cipher_suite.enabled": {only: ALB, words: boolean},
	"routing.http.xff_client_port.enabled":                     {only: ALB, words: boolean},
	"routing.http.xff_header_processing.mode":                  {only: ALB, words: "append preserve remove"},
	"routing.http2.enabled":                                    {only: ALB, words: boolean},
	"waf.fail_open.enabled":                                    {only: ALB, words: boolean},
}

var targetGroupAttributes = map[string]attribute{
	"deregistration_delay.timeout_seconds": {field: "nodes.drain"},
	"preserve_client_ip.enabled":           {field: "preserveClientIP"},

	"load_balancing.cross_zone.enabled": {words: "true false use_load_balancer_configuration"},
	"stickiness.enabled":                {words: boolean},
	"stickiness.type":                   {words: "source_ip lb_cookie app_cookie"},

	"target_group_health.dns_failover.minimum_healthy_targets.count":                 {words: "off", bounds: "1 1000"},
	"target_group_health.dns_failover.minimum_healthy_targets.percentage":            {words: "off", bounds: "1 100"},
	"target_group_health.unhealthy_state_routing.minimum_healthy_targets.count":      {bounds: "1 1000"},
	"target_group_health.unhealthy_state_routing.minimum_healthy_targets.percentage": {words: "off", bounds: "1 100"},

	"deregistration_delay.connection_termination.enabled": {only: NLB, words: boolean},
	"proxy_protocol_v2.enabled":                           {only: NLB, words: boolean},
	cutsUnhealthy:                                         {only: NLB, words: boolean},
	drainsUnhealthy:                                       {only: NLB, bounds: "0 360000"},

	"load_balancing.algorithm.anomaly_mitigation":       {only: ALB, words: "on off"},
	"load_balancing.algorithm.type":                     {only: ALB, words: "round_robin least_outstanding_requests weighted_random"},
	"routing.http2.rst_stream_error_forwarding.enabled": {only: ALB, words: boolean},
	"slow_start.duration_seconds":                       {only: ALB, words: "0", bounds: "30 900"},
	"stickiness.app_cookie.cookie_name":                 {only: ALB},
	"stickiness.app_cookie.duration_seconds":            {only: ALB, bounds: "1 604800"},
	"stickiness.lb_cookie.duration_seconds":             {only: ALB, bounds: "1 604800"},
	"waf.http2.traffic_inspection_behavior":             {only: ALB, words: "inspect_immediately inspect_after_sufficient_data"},
}

// attributes spells each known value as AWS reports it back, or it would look like drift for ever.
func (r *report) attributes(given map[string]string, list path, table map[string]attribute, t Type) map[string]string {
	given = r.keyed(given, list, "attribute key")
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
		case a.field != "":
			r.fail(at, "set this with %s", a.field)
		case a.only == NLB && t == ALB, a.only == ALB && t == NLB:
			r.refuse(at, "only an %s has this attribute", strings.ToUpper(string(a.only)))
		default:
			value, err := a.parse(given[key])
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

func (a attribute) parse(text string) (string, error) {
	if a.words == "" && a.bounds == "" {
		return text, nil
	}
	if a.words != "" {
		if word, err := parseEnum(text, strings.Fields(a.words)); err == nil || a.bounds == "" {
			return word, err
		}
	}
	n, err := parseInt(text, a.bounds)
	if err != nil && a.words != "" {
		err = fmt.Errorf("unless it is %s, it %w", a.words, err)
	}
	return strconv.Itoa(int(n)), err
}

func (r *report) targetGroupAttributes(l placed, t Type) map[string]string {
	list := l.at.key("targetGroupAttributes")
	given := r.attributes(l.TargetGroupAttributes, list, targetGroupAttributes, t)
	if given[cutsUnhealthy] == "true" && given[drainsUnhealthy] != "" {
		r.fail(list.entry(drainsUnhealthy), "can be set only while %s is false", cutsUnhealthy)
	}
	if given["stickiness.enabled"] == "true" && l.Protocol == TLS {
		r.fail(list.entry("stickiness.enabled"), "a TLS listener has no stickiness")
	}
	switch kind := given["stickiness.type"]; {
	case t == NLB && strings.HasSuffix(kind, "_cookie"):
		r.fail(list.entry("stickiness.type"), "must be source_ip on an NLB")
	case t == ALB && kind == "source_ip":
		r.fail(list.entry("stickiness.type"), "must be lb_cookie or app_cookie on an ALB")
	}
	for _, measure := range []string{"count", "percentage"} {
		failover := "target_group_health.dns_failover.minimum_healthy_targets." + measure
		routing := "target_group_health.unhealthy_state_routing.minimum_healthy_targets." + measure
		least, _ := strconv.Atoi(given[routing])
		if n, err := strconv.Atoi(given[failover]); err == nil && n < least {
			r.fail(list.entry(failover), "must not be below %s", routing)
		}
	}
	return given
}
