package resource

// Tagging is a set of tags to put on one resource.
type Tagging struct {
	Resource ID `json:"resource"`
	// AWSID is what AWS's tagging call takes: an ARN, an EC2 id, or the name of an Auto Scaling group or a Classic balancer.
	AWSID string            `json:"id"`
	Tags  map[string]string `json:"tags"`
	// Propagate has an Auto Scaling group put the tags on the instances that it launches.
	Propagate bool `json:"propagate,omitempty"`
}
