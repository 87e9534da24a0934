package policies

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

type policyDocument struct{ Statement []any }

type resource struct {
	Type       string
	Metadata   struct{ IndirectActions map[string]string }
	Properties struct {
		Name, Value        string
		Content            any
		MemorySize         float64
		ScheduleExpression string
		PolicyDocument     policyDocument
		ManagedPolicyArns  []string
		Policies           []struct {
			PolicyName     string
			PolicyDocument policyDocument
		}
	}
}

// FromTemplate reads a template that the construct has synthesised.
func FromTemplate(raw []byte) (Stack, error) {
	var template struct{ Resources map[string]resource }
	evaluated, err := Evaluate(raw, nil)
	plain, marshalErr := json.Marshal(evaluated)
	if err := errors.Join(err, marshalErr, json.Unmarshal(plain, &template)); err != nil {
		return Stack{}, err
	}
	s := Stack{Resources: map[string]int{}, Parameters: map[string]string{}, Principals: map[string]Principal{}, Documents: map[string]any{}}
	for _, id := range slices.Sorted(maps.Keys(template.Resources)) {
		r := template.Resources[id]
		p := r.Properties
		s.Resources[r.Type]++
		s.MemoryMiB, s.Schedule = max(s.MemoryMiB, p.MemorySize), cmp.Or(s.Schedule, p.ScheduleExpression)
		switch r.Type {
		case "AWS::SSM::Parameter":
			s.Parameters[p.Name] = p.Value
		case "AWS::SSM::Document":
			s.Documents[p.Name] = p.Content
		case "AWS::IAM::Policy":
			return Stack{}, fmt.Errorf("%s grants something outside a role's own policies", id)
		case "AWS::IAM::Role":
			for _, inline := range p.Policies {
				s.grant(inline.PolicyName, r, inline.PolicyDocument)
				for _, attached := range p.ManagedPolicyArns {
					s.grant(inline.PolicyName, r, template.Resources[strings.Trim(attached, "<>")].Properties.PolicyDocument)
				}
			}
		case "AWS::IAM::ManagedPolicy":
			s.grant("operator", r, p.PolicyDocument)
			if strings.HasPrefix(id, "FairleadReader") {
				s.grant("reader", r, p.PolicyDocument)
			}
		}
	}
	for name, principal := range s.Principals {
		if strings.Contains(fmt.Sprint(principal.Statements), "<") {
			return Stack{}, fmt.Errorf("the policy of %s refers to a resource whose name only a deploy gives", name)
		}
	}
	return s, nil
}

func (s Stack) grant(name string, from resource, document policyDocument) {
	indirect := map[string]string{}
	maps.Copy(indirect, s.Principals[name].Indirect)
	maps.Copy(indirect, from.Metadata.IndirectActions)
	s.Principals[name] = Principal{Statements: slices.Concat(s.Principals[name].Statements, document.Statement), Indirect: indirect}
}
