// Package finding is how Fairlead says what it can't or won't do.
package finding

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/fairlead/fairlead/pkg/resource"
)

// Severity says how soon a person should look.
type Severity string

// The severities. A critical finding raises an alarm.
const (
	Info     Severity = "info"
	Warning  Severity = "warning"
	Critical Severity = "critical"
)

// Finding is one thing that an operator should know about one resource.
type Finding struct {
	Code     Code        `json:"code"`
	Severity Severity    `json:"severity"`
	Resource resource.ID `json:"resource"`
	Cause    string      `json:"cause"`
	Remedy   string      `json:"remedy"`
}

// New makes a finding with its code's severity and usual remedy.
func New(code Code, id resource.ID, cause string, args ...any) Finding {
	entry := catalogue[code]
	return Finding{Code: code, Severity: entry.severity, Resource: id, Cause: fmt.Sprintf(cause, args...), Remedy: entry.remedy}
}

// WithRemedy replaces the usual remedy with one that fits this case.
func (f Finding) WithRemedy(remedy string, args ...any) Finding {
	f.Remedy = fmt.Sprintf(remedy, args...)
	return f
}

func (f Finding) String() string {
	return fmt.Sprintf("%s %s: %s: %s; %s", f.Severity, f.Code, f.Resource, f.Cause, f.Remedy)
}

// Codes lists every code, sorted.
func Codes() []Code { return slices.Sorted(maps.Keys(catalogue)) }

// Sorted returns the findings without repeats, the gravest first.
func Sorted(findings []Finding) []Finding {
	order := []Severity{Critical, Warning, Info}
	return slices.Compact(slices.SortedFunc(slices.Values(findings), func(a, b Finding) int {
		return cmp.Or(
			cmp.Compare(slices.Index(order, a.Severity), slices.Index(order, b.Severity)),
			cmp.Compare(a.Code, b.Code), a.Resource.Compare(b.Resource), cmp.Compare(a.Cause, b.Cause))
	}))
}

// Beyond returns the findings that are not among the standing ones. A cause may hold a time or a count, so it is not compared.
func Beyond(findings, standing []Finding) []Finding {
	return slices.DeleteFunc(slices.Clone(findings), func(f Finding) bool {
		return slices.ContainsFunc(standing, func(s Finding) bool { return s.Code == f.Code && s.Resource == f.Resource && s.Severity == f.Severity })
	})
}
