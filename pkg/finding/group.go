package finding

import "slices"

// Group is findings that a person should read as one: each of its causes is true of each of its resources.
type Group struct {
	Code      Code
	Severity  Severity
	Resources []string
	Causes    []string
	Remedy    string
}

// Grouped merges the findings that have the same code, severity and remedy, and keeps their order.
// Scripts and events match on one resource, so only text for people is grouped.
func Grouped(findings []Finding) []Group {
	var groups []Group
	for _, f := range findings {
		groups = append(groups, Group{f.Code, f.Severity, []string{f.Resource.String()}, []string{f.Cause}, f.Remedy})
	}
	resources, causes := func(g *Group) *[]string { return &g.Resources }, func(g *Group) *[]string { return &g.Causes }
	return merge(merge(groups, causes, resources), resources, causes)
}

// merge joins one list of the groups whose other list is the same.
func merge(groups []Group, same, joined func(*Group) *[]string) (merged []Group) {
	for _, g := range groups {
		at := slices.IndexFunc(merged, func(m Group) bool {
			return m.Code == g.Code && m.Severity == g.Severity && m.Remedy == g.Remedy && slices.Equal(*same(&m), *same(&g))
		})
		if at < 0 {
			merged = append(merged, g)
		} else {
			*joined(&merged[at]) = append(*joined(&merged[at]), *joined(&g)...)
		}
	}
	return merged
}
