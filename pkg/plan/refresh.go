package plan

// StartRefresh starts an instance refresh. It is no Action: only an operator starts one.
type StartRefresh struct {
	Group string
	// Version, if set, is the version of the launch template that the group takes once the refresh has succeeded.
	Version string
	// MinHealthy and MaxHealthy are percentages of the group's size.
	MinHealthy, MaxHealthy int
	// SkipMatching spares the nodes that already run the version.
	SkipMatching bool
}
