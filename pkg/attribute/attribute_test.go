package attribute

import (
	"maps"
	"testing"
)

func TestUnusualAttributesAreThoseThatOnlyASpecWouldKeep(t *testing.T) {
	got := TargetGroup.Unusual(map[string]string{
		ProxyProtocol: "true", Stickiness: "false", StickinessType: "source_ip", DeregistrationDelay: "30", CutWhenUnhealthy: "false", "new.key": "x",
	})
	if want := map[string]string{ProxyProtocol: "true"}; !maps.Equal(got, want) {
		t.Errorf("of a target group: %v", got)
	}
	logs := map[string]string{"connection_logs.s3.enabled": "true", "connection_logs.s3.bucket": "logs"}
	live := map[string]string{"connection_logs.s3.prefix": "", AccessLogsBucket: "other"}
	maps.Copy(live, logs)
	if got := Balancer.Unusual(live); !maps.Equal(got, logs) {
		t.Errorf("of a balancer: %v", got)
	}
}
