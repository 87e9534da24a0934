package infra

import (
	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/aws/jsii-runtime-go"
)

// suppress states why a cdk-nag rule does not apply to a resource. It writes
// the metadata that cdk-nag reads, so that an app need not link cdk-nag.
func suppress(resource constructs.Construct, rule, reason string) {
	suppression := map[string]any{"id": rule, "reason": reason}
	annotate(resource, "cdk_nag", map[string]any{"rules_to_suppress": []any{suppression}})
}

func annotate(resource constructs.Construct, key string, value map[string]any) {
	resource.Node().DefaultChild().(awscdk.CfnResource).AddMetadata(jsii.String(key), value)
}
