// Package node takes each node into the cluster and out again. It is pure: no SDK, no I/O and no clock.
//
// A node is in one [Phase], which is stored in its [Record]:
//
//	Joining ─► InService ◄─► OutOfService
//	               │
//	               ▼
//	        WaitingForTurn ─► Draining ─► LeavingEtcd ─► Released
//	any phase ─► Gone
//
// No function follows a node from start to end. Each look at AWS calls [Plan], which has three parts:
//
//	observe.go   moves the records on by what AWS shows
//	turns.go     gives terminating nodes their turn; the only code that counts nodes against the floor
//	phase_*.go   one function for each phase, which gives that node's actions, its wait and its findings
//
// The caller stores the records before it sends the actions, on condition that nobody has changed them since it read them.
// So two functions that run at once can't give one turn to two nodes. AWS stays the truth: a record that is lost
// is rebuilt from a look, on the safe side.
//
// record.go has what is stored in the table, and the [Ledger] what must outlast that. waits.go has what each phase waits for and for how long.
//
// With the table down, no wait has a start and no healthy node gets a turn. It serves on, and the finding table-unreachable pages.
// At size 0 no node needs a turn and no member is evicted, but lastcopy.go saves the volumes first.
//
// Here a group is an Auto Scaling group, and a pool is a target group or a Classic balancer. To hold a hook is to keep it
// waiting with heartbeats, and to release it is to complete its lifecycle action.
package node
