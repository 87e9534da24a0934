// Package attribute is ELB's attribute keys: what each takes, its default, and where it applies.
package attribute

import "strings"

// The keys that Fairlead's own code reads or sets.
const (
	DeletionProtection = "deletion_protection.enabled"
	CrossZone          = "load_balancing.cross_zone.enabled" // on balancers and on target groups
	AccessLogsEnabled  = "access_logs.s3.enabled"
	AccessLogsBucket   = "access_logs.s3.bucket"
	AccessLogsPrefix   = "access_logs.s3.prefix"
	ALBIdleTimeout     = "idle_timeout.timeout_seconds"
	DenyIPv6Internet   = "ipv6.deny_all_igw_traffic"
	SecondaryIPs       = "secondary_ips.auto_assigned.per_subnet"

	TCPIdleTimeout = "tcp.idle_timeout.seconds"

	DeregistrationDelay    = "deregistration_delay.timeout_seconds"
	CutAfterDeregistration = "deregistration_delay.connection_termination.enabled"
	CutWhenUnhealthy       = "target_health_state.unhealthy.connection_termination.enabled"
	UnhealthyDraining      = "target_health_state.unhealthy.draining_interval_seconds"
	PreserveClientIP       = "preserve_client_ip.enabled"
	ProxyProtocol          = "proxy_protocol_v2.enabled"
	Stickiness             = "stickiness.enabled"
	StickinessType         = "stickiness.type"
	DNSFailoverCount       = "target_group_health.dns_failover.minimum_healthy_targets.count"
	DNSFailoverPercentage  = "target_group_health.dns_failover.minimum_healthy_targets.percentage"
	FailOpenCount          = "target_group_health.unhealthy_state_routing.minimum_healthy_targets.count"
	FailOpenPercentage     = "target_group_health.unhealthy_state_routing.minimum_healthy_targets.percentage"
)

// The values of Definition.Only, spelled as a spec's type.
const (
	NLB = "nlb"
	ALB = "alb"
)

// Definition is what is known of one key. With no Words and no Bounds, it takes any text.
type Definition struct {
	// Only is the one type of balancer that has the key, or empty for both.
	Only string
	// Field is the field of the spec that sets the key, if it has one of its own.
	Field string
	// AlwaysSet means that Fairlead has a value of its own for the key, which a spec may override.
	AlwaysSet bool
	// Words are the values that it takes, and Bounds the least and greatest whole number; both are split at spaces.
	Words, Bounds string
	// Default is AWS's. It is empty where AWS's is, and where that depends on the type or the scheme.
	Default string
	// Risk says how a value other than the default can fail clients while every health check passes.
	Risk string
}

// Table is the attributes of one kind of resource, by key.
type Table map[string]Definition

const (
	boolean   = "true false"
	failsOpen = "clients go to unhealthy nodes while healthy ones are left"
)

// Balancer is the attributes of an NLB or an ALB.
var Balancer = Table{
	DeletionProtection: {Field: "deletionProtection", Default: "false"},
	CrossZone:          {Field: "crossZone"},
	AccessLogsEnabled:  {Field: "accessLogs", Default: "false"},
	AccessLogsBucket:   {Field: "accessLogs"},
	AccessLogsPrefix:   {Field: "accessLogs"},
	ALBIdleTimeout:     {Only: ALB, Field: "a listener's idleTimeout", Default: "60"},
	// This one is a listener's. It is here because a spec has no other list to put it in by mistake.
	TCPIdleTimeout: {Only: NLB, Field: "a listener's idleTimeout", Default: "350"},

	DenyIPv6Internet:             {Words: boolean},
	"zonal_shift.config.enabled": {Words: boolean, Default: "false"},

	"dns_record.client_routing_policy": {Only: NLB, Words: "any_availability_zone partial_availability_zone_affinity availability_zone_affinity", Default: "any_availability_zone"},
	SecondaryIPs:                       {Only: NLB, Bounds: "0 7", Default: "0"},

	"client_keep_alive.seconds":                                {Only: ALB, Bounds: "60 604800", Default: "3600"},
	"connection_logs.s3.enabled":                               {Only: ALB, Words: boolean, Default: "false"},
	"connection_logs.s3.bucket":                                {Only: ALB},
	"connection_logs.s3.prefix":                                {Only: ALB},
	"health_check_logs.s3.enabled":                             {Only: ALB, Words: boolean, Default: "false"},
	"health_check_logs.s3.bucket":                              {Only: ALB},
	"health_check_logs.s3.prefix":                              {Only: ALB},
	"routing.http.desync_mitigation_mode":                      {Only: ALB, Words: "monitor defensive strictest", Default: "defensive"},
	"routing.http.drop_invalid_header_fields.enabled":          {Only: ALB, Words: boolean, Default: "false"},
	"routing.http.preserve_host_header.enabled":                {Only: ALB, Words: boolean, Default: "false"},
	"routing.http.x_amzn_tls_kx.enabled":                       {Only: ALB, Words: boolean},
	"routing.http.x_amzn_tls_version_and_cipher_suite.enabled": {Only: ALB, Words: boolean, Default: "false"},
	"routing.http.xff_client_port.enabled":                     {Only: ALB, Words: boolean, Default: "false"},
	"routing.http.xff_header_processing.mode":                  {Only: ALB, Words: "append preserve remove", Default: "append"},
	"routing.http2.enabled":                                    {Only: ALB, Words: boolean, Default: "true"},
	"waf.fail_open.enabled":                                    {Only: ALB, Words: boolean, Default: "false"},
}

// TargetGroup is the attributes of a target group.
var TargetGroup = Table{
	DeregistrationDelay: {Field: "nodes.drain", Default: "300"},
	PreserveClientIP:    {Only: NLB, Field: "preserveClientIP"},

	CrossZone:      {Words: "true false use_load_balancer_configuration", Default: "use_load_balancer_configuration", Risk: "a zone without a healthy node fails the clients that reach it"},
	Stickiness:     {Words: boolean, Default: "false"},
	StickinessType: {Words: "source_ip lb_cookie app_cookie"},

	DNSFailoverCount:      {AlwaysSet: true, Words: "off", Bounds: "1 1000", Default: "1"},
	DNSFailoverPercentage: {Words: "off", Bounds: "1 100", Default: "off", Risk: "a zone can leave DNS during a roll"},
	FailOpenCount:         {Bounds: "1 1000", Default: "1", Risk: failsOpen},
	FailOpenPercentage:    {Words: "off", Bounds: "1 100", Default: "off", Risk: failsOpen},

	CutAfterDeregistration: {Only: NLB, AlwaysSet: true, Words: boolean, Default: "false"},
	CutWhenUnhealthy:       {Only: NLB, AlwaysSet: true, Words: boolean, Default: "true"},
	UnhealthyDraining:      {Only: NLB, AlwaysSet: true, Bounds: "0 360000", Default: "0"},
	ProxyProtocol:          {Only: NLB, Words: boolean, Default: "false", Risk: "each connection starts with a header that an API server can't read"},

	"load_balancing.algorithm.anomaly_mitigation":       {Only: ALB, Words: "on off", Default: "off"},
	"load_balancing.algorithm.type":                     {Only: ALB, Words: "round_robin least_outstanding_requests weighted_random", Default: "round_robin"},
	"routing.http2.rst_stream_error_forwarding.enabled": {Only: ALB, Words: boolean},
	"slow_start.duration_seconds":                       {Only: ALB, Words: "0", Bounds: "30 900", Default: "0"},
	"stickiness.app_cookie.cookie_name":                 {Only: ALB},
	"stickiness.app_cookie.duration_seconds":            {Only: ALB, Bounds: "1 604800", Default: "86400"},
	"stickiness.lb_cookie.duration_seconds":             {Only: ALB, Bounds: "1 604800", Default: "86400"},
	"waf.http2.traffic_inspection_behavior":             {Only: ALB, Words: "inspect_immediately inspect_after_sufficient_data"},
}

// Risk says how a live value can fail clients while every health check passes, or is empty if it can't.
func (t Table) Risk(key, value string, internetFacing bool) string {
	switch d := t[key]; {
	case key == DenyIPv6Internet && value == "true" && internetFacing: // on an internal balancer it is the default
		return "IPv6 clients on the internet are shut out"
	case key == CrossZone && value != "false":
	case value != d.Default:
		return d.Risk
	}
	return ""
}

// Takes reports whether AWS would take one of these values. It lists many as empty, but takes an
// empty one only for a log's prefix, and that matters only while the log is on.
func Takes(values map[string]string, key string) bool {
	log, isPrefix := strings.CutSuffix(key, ".s3.prefix")
	return values[key] != "" || isPrefix && values[log+".s3.enabled"] == "true"
}

// Unusual picks the live attributes that Fairlead would leave alone and that are not at AWS's default.
// A spec must state them, or a replacement of the resource would lose them.
func (t Table) Unusual(live map[string]string) map[string]string {
	found := map[string]string{}
	for key, value := range live {
		// A log's bucket and prefix have no default, and go with the switch that turns the log on.
		ofLog := strings.Contains(key, "_logs.s3.") && value != ""
		if d, known := t[key]; known && d.Field == "" && !d.AlwaysSet && value != d.Default && (d.Default != "" || ofLog) {
			found[key] = value
		}
	}
	return found
}
