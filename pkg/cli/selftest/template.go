// Package selftest tries an installed stack in the user's own account, on a throwaway cluster.
package selftest

import (
	_ "embed"
	"encoding/base64"
	"fmt"
	"strings"
)

var (
	//go:embed template.yaml
	template string
	//go:embed node.py
	nodeProgram []byte
	//go:embed client.py
	clientProgram []byte
)

// Template is the CloudFormation template of the throwaway cluster.
func Template() string {
	encode := base64.StdEncoding.EncodeToString
	return strings.NewReplacer("NODE_PROGRAM", encode(nodeProgram), "CLIENT_PROGRAM", encode(clientProgram)).Replace(template)
}

// specHeading tells a self-test's spec from that of a cluster which only has such a name.
const specHeading = "# Written by fairlead selftest. To remove it, run fairlead selftest --cleanup.\n"

// specText leaves every default as it is, but for the protection that would stop the clean-up, and the steps: its nodes run no etcd and no SSM agent.
func specText(group, firstLine string) string {
	return fmt.Sprintf("%s%s\nnodes: {autoScalingGroups: [%s], steps: none}\nloadBalancers: [{name: api, deletionProtection: false}]\n", specHeading, firstLine, group)
}
