package node

import "github.com/fairlead/fairlead/pkg/snapshot"

// Capacity is how many nodes a cluster should have, and how many serve. It is zero if the groups could not be read.
type Capacity struct {
	// Size is the desired capacity of the cluster's Auto Scaling groups, plus its Standby and lone nodes.
	Size int `json:"size"`
	// Floor is the fewest healthy nodes that a roll may leave.
	Floor int `json:"floor"`
	// Healthy counts the nodes that serve the API, those that wait for their turn to leave included.
	Healthy int `json:"healthy"`
}

func (l *look) capacity() Capacity {
	serving := l.where(func(n *node) bool { return n.Healthy && (n.Staying() || n.record.Phase == WaitingForTurn) })
	return Capacity{Size: l.Size, Floor: l.Floor(), Healthy: len(serving)}
}

// Survivors counts the nodes that have served, and so may vote in etcd, by what has become of them.
type Survivors struct {
	// Up are healthy, or running and out of the target groups with no failed check against them.
	Up int
	// Failing are running, and fail their health check.
	Failing int
	// Stopped are lone nodes, which Size leaves out while they are stopped.
	Stopped int
}

func (l *look) survivors() (s Survivors) {
	for _, n := range l.nodes {
		_, listed := l.Find(n.ID)
		switch {
		case !listed, n.record.Served == NeverServed, n.Terminated, n.Lifecycle.InWarmPool():
		case n.Power == snapshot.NotRunning && n.Lifecycle == "":
			s.Stopped++
		case n.Power == snapshot.NotRunning:
		case n.unhealthy():
			s.Failing++
		default:
			s.Up++
		}
	}
	return s
}
