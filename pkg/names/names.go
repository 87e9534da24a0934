// Package names is Fairlead's outside contract: every name that users, their
// scripts and earlier releases rely on. One name, the deployment, gives all the others.
package names

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"
)

// Deployment names one installation. Two of them share an account without touching each other.
type Deployment string

const (
	// Default is the deployment when none is named.
	Default Deployment = "fairlead"
	// DeploymentVariable is the environment variable that names the deployment.
	DeploymentVariable = "FAIRLEAD_DEPLOYMENT"
)

// Tag keys.
const (
	TagPrefix     = "fairlead:"
	TagDeployment = "fairlead:deployment"
	TagCluster    = "fairlead:cluster"
	TagBalancer   = "fairlead:balancer"
	TagName       = "Name"
	// TagAllow is an owner's consent. Its value is the deployment.
	TagAllow = "fairlead:allow"
	// TagExclude takes a node out. With the value ExcludeForce, even the last healthy one.
	TagExclude   = "fairlead:exclude"
	ExcludeForce = "force"
	// TagTemporary marks the listener through which a new target group is checked.
	TagTemporary = "fairlead:temporary"
	// TagTargetPort, on an adopted target group, is the port of its targets where that is not the group's own.
	TagTargetPort = "fairlead:target-port"
	// TagPrevious, on a successor, is where its records pointed before; TagSwitched says that they moved.
	TagPrevious = "fairlead:previous"
	TagSwitched = "fairlead:switched"
	// TagInstance and TagSet, on an EBS snapshot, name the node that it is of, and the call that made it.
	TagInstance = "fairlead:instance"
	TagSet      = "fairlead:set"
)

// The metrics that each sweep logs in CloudWatch's embedded format.
const (
	MetricNamespace = "Fairlead"
	MetricDimension = "Deployment"
	MetricSweeps    = "Sweeps"
	MetricCritical  = "CriticalFindings"
	MetricUnserved  = "ClustersWithoutHealthyTarget"
)

var (
	deploymentForm = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{2,31}$`)
	clusterForm    = regexp.MustCompile(`^[A-Za-z0-9._-]{1,128}$`)
)

// ParseDeployment checks a deployment's name. An empty one means Default.
func ParseDeployment(name string) (Deployment, error) {
	lower := strings.ToLower(name)
	switch {
	case name == "":
		return Default, nil
	case !deploymentForm.MatchString(name):
		return "", fmt.Errorf("deployment %q: use 3 to 32 letters, digits, '_' and '-', starting with a letter or digit", name)
	case strings.HasPrefix(lower, "aws") || strings.HasPrefix(lower, "ssm"):
		return "", fmt.Errorf("deployment %q: Parameter Store reserves names that start with aws or ssm", name)
	}
	return Deployment(name), nil
}

// CheckCluster says what is wrong with a cluster's name, if anything.
func CheckCluster(name string) error {
	if !clusterForm.MatchString(name) {
		return fmt.Errorf("cluster %q: use 1 to 128 letters, digits, '.', '_' and '-'", name)
	}
	return nil
}

// Folder is one of a deployment's Parameter Store paths.
type Folder string

// The folders. Operators write Specs and Approved; reconcile writes the others.
const (
	Specs     Folder = "clusters"
	Approved  Folder = "approved"
	Accepted  Folder = "accepted"
	Ledgers   Folder = "ledger"
	Endpoints Folder = "endpoints"
	Outputs   Folder = "outputs"
)

// Parameter is the path of a folder, or of a cluster or a cluster's balancer within it.
func (d Deployment) Parameter(folder Folder, within ...string) string {
	return "/" + strings.Join(append([]string{string(d), string(folder)}, within...), "/")
}

// Approval is what a cluster's parameter in Approved holds to approve a spec: the SHA-256 of its stored text, in hex.
func Approval(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

// Table is the DynamoDB table.
func (d Deployment) Table() string { return string(d) }

// TableKey is the table's only key attribute.
const TableKey = "pk"

// NodesPrefix starts the keys of the items that hold node records, which all three functions write.
const NodesPrefix = "nodes#"

// FunctionPrefix starts the keys of a function's own items.
func FunctionPrefix(function string) string { return "notes#" + function + "#" }

// LaunchHook is the launch lifecycle hook on each selected group.
func (d Deployment) LaunchHook() string { return string(d) + "-launch" }

// TerminateHook is the terminate lifecycle hook on each selected group.
func (d Deployment) TerminateHook() string { return string(d) + "-terminate" }
