package finding

// Code names a kind of finding. Scripts match on codes, so a code never changes its spelling.
type Code string

// The spec and the deployment.
const (
	SpecInvalid      Code = "spec-invalid"
	EditHeld         Code = "edit-held"
	SpecWarning      Code = "spec-warning"
	SpecUnusable     Code = "spec-unusable"
	SpecMissing      Code = "spec-missing"
	Drift            Code = "drift"
	TooManyClusters  Code = "too-many-clusters"
	TooManySpecs     Code = "too-many-specs"
	FallingBehind    Code = "falling-behind"
	TableUnreachable Code = "table-unreachable"
	ReadFailed       Code = "read-failed"
	WriteFailed      Code = "write-failed"
	AccessDenied     Code = "access-denied"
	ConsentMissing   Code = "consent-missing"
	RepairRecurring  Code = "repair-recurring"
	EventsUnsent     Code = "events-unsent"
)

// Nodes and hooks.
const (
	SelectorEmpty       Code = "selector-empty"
	TooManyNodes        Code = "too-many-nodes"
	GroupClaimed        Code = "group-claimed"
	OtherCluster        Code = "other-cluster"
	NodeReplaced        Code = "node-replaced"
	NoHealthyTarget     Code = "no-healthy-target"
	NodeUnhealthy       Code = "node-unhealthy"
	NodeNoAddress       Code = "node-no-address"
	NodeZoneMissing     Code = "node-zone-missing"
	NodePortClosed      Code = "node-port-closed"
	LastNodeKept        Code = "last-node-kept"
	StrangerKept        Code = "stranger-kept"
	LaunchTimedOut      Code = "launch-timed-out"
	DrainTimedOut       Code = "drain-timed-out"
	DiedDraining        Code = "died-draining"
	ExternalMissing     Code = "external-missing"
	AttachConflict      Code = "attach-conflict"
	ReleaseBlocked      Code = "release-blocked"
	RollStalled         Code = "roll-stalled"
	RefreshCancelled    Code = "refresh-cancelled"
	ReadyTagMissing     Code = "ready-tag-missing"
	GroupAttached       Code = "group-attached"
	GroupNotRegistering Code = "group-not-registering"
	TwoNodes            Code = "two-nodes"
	LeftWhileFrozen     Code = "left-while-frozen"
)

// Node steps.
const (
	StepFailing       Code = "step-failing"
	NodeUnchecked     Code = "node-unchecked"
	EtcdAlarm         Code = "etcd-alarm"
	EtcdMemberUnknown Code = "etcd-member-unknown"
	OtherHook         Code = "other-hook"
	EtcdSnapshotted   Code = "etcd-snapshotted"
	SnapshotFailing   Code = "snapshot-failing"
)

// Balancers and migrations.
const (
	NameTaken            Code = "name-taken"
	BalancerVanished     Code = "balancer-vanished"
	NoSecurityGroup      Code = "no-security-group"
	BalancerFailed       Code = "balancer-failed"
	ImmutableChange      Code = "immutable-change"
	RemovalBlocked       Code = "removal-blocked"
	SubnetsUnresolved    Code = "subnets-unresolved"
	SubnetNotPublic      Code = "subnet-not-public"
	KubeletsShutOut      Code = "kubelets-shut-out"
	AttributeRisky       Code = "attribute-risky"
	AttributeRefused     Code = "attribute-refused"
	SourceUnresolved     Code = "source-unresolved"
	AddressInUse         Code = "address-in-use"
	ListenerConflict     Code = "listener-conflict"
	ListenerPortClosed   Code = "listener-port-closed"
	RecordConflict       Code = "record-conflict"
	ReplacementUnhealthy Code = "replacement-unhealthy"
	HealthCheckUndone    Code = "health-check-undone"
	MigrationBlocked     Code = "migration-blocked"
	MigrationFrozen      Code = "migration-frozen"
	NotCarriedOver       Code = "not-carried-over"
	NothingToReplace     Code = "nothing-to-replace"
)

var catalogue = map[Code]struct {
	severity Severity
	remedy   string
}{
	SpecInvalid:      {Critical, "correct the spec or roll it back; the last accepted one stays in effect until then"},
	EditHeld:         {Critical, "run fairlead approve, or correct the spec; the last accepted one stays in effect until then"},
	SpecWarning:      {Info, "change the spec, unless this is what you want"},
	SpecUnusable:     {Critical, "deploy the release that accepted it, or store a spec that this one accepts; no node joins or drains until then"},
	SpecMissing:      {Warning, "put the parameter back; to remove the cluster, store a spec with state: absent or released"},
	Drift:            {Warning, "set state: active to have it done"},
	TooManyClusters:  {Warning, "move some clusters to another deployment, in another account or region if ELB's rate is the limit"},
	TooManySpecs:     {Warning, "delete the spec parameters of clusters that are released or absent"},
	FallingBehind:    {Critical, "roll fewer clusters at once, and look in the log for throttled calls; a hook that times out lets its node go undrained"},
	TableUnreachable: {Critical, "restore the table or redeploy the stack; nodes still join and leave, but no balancer changes"},
	ReadFailed:       {Warning, "nothing that depends on this read is changed; it is tried again each sweep"},
	WriteFailed:      {Warning, "it is tried again each sweep; if AWS rejects a setting, correct the spec"},
	EventsUnsent:     {Warning, "they are sent again at the next pass; if IAM refuses them, deploy this release's stack, and check its permissions boundary"},
	AccessDenied:     {Critical, "check the stack's props, its permissions boundary and the organisation's policies"},
	ConsentMissing:   {Critical, "run fairlead allow"},
	RepairRecurring:  {Warning, "something else manages this too; stop it, or make the spec agree with it"},

	SelectorEmpty:       {Warning, "correct the selector, or create what it names"},
	TooManyNodes:        {Critical, "narrow the selectors or raise nodes.max; no node is added until then"},
	GroupClaimed:        {Critical, "select the group in one cluster only; to rename a cluster, release it and adopt its balancers"},
	OtherCluster:        {Critical, "narrow the selectors; if it does belong to this cluster, give it the same kubernetes.io/cluster/ tag as the other nodes"},
	NodeReplaced:        {Warning, "find why the node was unhealthy"},
	NoHealthyTarget:     {Critical, "check that the API server runs and that the nodes admit the balancer"},
	RollStalled:         {Critical, "mend the image or the nodes that are not healthy"},
	RefreshCancelled:    {Critical, "mend the image or the launch template, then start another instance refresh"},
	ReadyTagMissing:     {Warning, "correct nodes.readyTag, or find why the node does not set that tag"},
	GroupAttached:       {Warning, "set detach: true on the balancer, which moves each listener to a target group that is not attached"},
	GroupNotRegistering: {Warning, "resume the process; nodes that it has missed must be registered by hand"},
	LeftWhileFrozen:     {Critical, "set state: active or paused, before another node goes"},
	TwoNodes:            {Warning, "run three nodes: with two, etcd has no quorum while either is replaced"},
	NodeUnhealthy:       {Warning, "check the API server on that node"},
	NodeNoAddress:       {Warning, "give the nodes a primary IPv6 address, or use targetIPType: ipv4"},
	NodeZoneMissing:     {Warning, "add a subnet in that zone to the balancer"},
	NodePortClosed:      {Warning, "name the nodes' group in nodes.securityGroup, or admit the balancer there yourself"},
	LastNodeKept:        {Warning, "bring up another node"},
	StrangerKept:        {Info, "select it, or wait: it goes once every selector resolves and a selected node is healthy"},
	LaunchTimedOut:      {Warning, "find why the node was slow to turn healthy, or raise nodes.launchTimeout"},
	DrainTimedOut:       {Warning, "look in the log for the reads or writes that failed meanwhile"},
	DiedDraining:        {Warning, "find what ended it early: aws-node-termination-handler completes any hook whose event it sees"},
	ExternalMissing:     {Warning, "correct or remove the entry in external"},
	AttachConflict:      {Warning, "remove attach, so that Fairlead registers the nodes itself"},
	ReleaseBlocked:      {Critical, "set state: active, remove the cause, and release again; Fairlead keeps the nodes registered until then"},

	StepFailing:       {Critical, "mend the cause, and the roll goes on; if etcd runs elsewhere or something else removes its members, set nodes.steps: none"},
	OtherHook:         {Warning, "if that hook's work needs the node's API server, have it use the balancer; if it removes the etcd member, delete it or set nodes.steps: none"},
	EtcdSnapshotted:   {Warning, "if the cluster is meant to go on, restore etcd from these snapshots; they hold its secrets, so delete them when they are no longer needed"},
	SnapshotFailing:   {Critical, "look in the log for why EC2 refuses, or copy etcd's data off the node yourself before it ends"},
	NodeUnchecked:     {Warning, "see why the node's etcd member does not vote, or why the script fails there"},
	EtcdAlarm:         {Warning, "for NOSPACE, compact and defragment etcd or raise its quota; then run: etcdctl alarm disarm"},
	EtcdMemberUnknown: {Warning, "if its node is gone, remove it with etcdctl member remove: while it is down, no node can join"},

	NameTaken:            {Critical, "run fairlead adopt if it should be Fairlead's, or choose another name"},
	BalancerVanished:     {Critical, "delete its endpoint parameter to have it made again, under a new DNS name"},
	NoSecurityGroup:      {Critical, "list who may connect in allow, or give securityGroups"},
	BalancerFailed:       {Critical, "remove the cause, then delete the balancer and its endpoint parameter to have it made again"},
	ImmutableChange:      {Warning, "undo the edit, and add a balancer that replaces this one"},
	RemovalBlocked:       {Warning, "set deletionProtection: false on the balancer, or put this back in the spec"},
	SubnetsUnresolved:    {Warning, "correct subnets, or set vpc"},
	SubnetNotPublic:      {Warning, "use a public subnet there, unless a firewall carries its traffic"},
	KubeletsShutOut:      {Warning, "add natGateways to allow, or add an internal balancer, unless kubelets reach the API some other way"},
	AttributeRisky:       {Warning, "give the key a value in attributes or targetGroupAttributes: this one to keep it, or AWS's default to undo it"},
	AttributeRefused:     {Warning, "give it a value, or remove it from the spec"},
	SourceUnresolved:     {Warning, "correct the spec, or create what it names"},
	AddressInUse:         {Critical, "give it an address of its own: both balancers serve at once"},
	ListenerConflict:     {Critical, "delete that listener, or run fairlead adopt to make it Fairlead's"},
	ListenerPortClosed:   {Warning, "add allow to the listener, or open the port in one of securityGroups"},
	RecordConflict:       {Critical, "name the balancer that it points at in replaces, or delete the record"},
	ReplacementUnhealthy: {Warning, "make the nodes answer with the new settings, or undo the edit; the old target group serves meanwhile"},
	HealthCheckUndone:    {Warning, "correct healthCheck; it is tried again when the spec changes"},
	MigrationBlocked:     {Warning, "remove the cause; the old balancer stays until then"},
	MigrationFrozen:      {Warning, "to try again, store the spec with revert: true, then without it"},
	NotCarriedOver:       {Warning, "give it to the new balancer, unless you no longer need it"},
	NothingToReplace:     {Info, "remove replaces, and the old balancer's entry if there is one"},
}
