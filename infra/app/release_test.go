package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/aws/jsii-runtime-go"
	"github.com/google/go-cmp/cmp"

	"github.com/fairlead/fairlead/infra"
	"github.com/fairlead/fairlead/infra/internal/portable"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/test/policies"
)

func TestMain(m *testing.M) {
	defer jsii.Close()
	m.Run()
}

func TestEachPropIsAParameterAndAVariable(t *testing.T) {
	for field := range reflect.TypeFor[infra.Props]().Fields() {
		if field.Name != "Binaries" && field.Name != "NoAlarmTopic" && !slices.ContainsFunc(portableProps(), func(p portable.Prop) bool {
			return strings.EqualFold(p.Key, field.Name) || strings.EqualFold(p.Formerly, field.Name)
		}) {
			t.Errorf("the prop %s has no row in portableProps, so the template and the module lack it", field.Name)
		}
	}
}

func TestTheTemplateTakesTheDeploymentNamesThatTheConstructTakes(t *testing.T) {
	p := portableProps()[0]
	pattern, reserved := regexp.MustCompile("^"+p.Pattern+"$"), regexp.MustCompile("^("+p.Reserved+")")
	for _, name := range []string{"ab", "abc", "1_a-B", "-ab", "a.b", "a/b", "AWS1", "ssm1", "laws", strings.Repeat("a", 32), strings.Repeat("a", 33)} {
		if _, err := names.ParseDeployment(name); (err == nil) != (pattern.MatchString(name) && !reserved.MatchString(name)) {
			t.Errorf("%s: the patterns disagree with the construct, which says %v", name, err)
		}
	}
}

// installation is some props, as the app's context and as the template's parameters.
type installation struct {
	context    map[string]any
	parameters map[string]string
}

// draw sets each prop with this chance, to a value that the generator has not seen.
func draw(random *rand.Rand, chance float64) installation {
	in := installation{map[string]any{"alarmTopic": noTopic}, map[string]string{"AlarmTopic": noTopic}}
	for _, p := range portableProps() {
		if random.Float64() >= chance {
			continue
		}
		name, value := strings.ToUpper(p.Key[:1])+p.Key[1:], strings.Replace(p.Sample, "sample", "other", 1)
		slot := func(number int) string { return fmt.Sprint(strings.TrimSuffix(name, "s"), number) }
		switch p.Kind {
		case portable.Names:
			in.context[p.Key] = []any{value + "1", value + "2"}
			in.parameters[slot(1)], in.parameters[slot(4)] = value+"1", value+"2"
			continue
		case portable.Zones:
			zones := map[string]any{}
			for number := 5; number > 0 && (number == 5 || random.Float64() < chance); number-- {
				id, role := fmt.Sprint("Z", number), ""
				if random.IntN(2) == 0 {
					role = "arn:aws:iam::222233334444:role/dns" + id
				}
				zones[id] = map[string]any{"records": []any{"api.example.com", fmt.Sprintf("*.%d.example.com", number)}, "role": role}
				in.parameters[slot(number)+"Id"], in.parameters[slot(number)+"Role"] = id, role
				in.parameters[slot(number)+"Records"] = fmt.Sprintf("api.example.com,*.%d.example.com", number)
			}
			in.context[p.Key] = zones
			continue
		case portable.Switch, portable.OptOut:
			value = "true"
		case portable.Choice, portable.Number:
			value = p.Choices[1+random.IntN(len(p.Choices)-1)]
		}
		in.context[p.Key], in.parameters[name] = value, value
	}
	return in
}

// evaluate leaves out the CDK's metadata, and where a function's code is kept.
func evaluate(t *testing.T, template []byte, parameters map[string]string) map[string]any {
	t.Helper()
	evaluated, err := policies.Evaluate(template, parameters)
	if err != nil {
		t.Fatal(err)
	}
	out := map[string]any{}
	for id, resource := range evaluated.Resources {
		delete(resource, "Metadata")
		delete(resource["Properties"].(map[string]any), "Code")
		out[id] = policies.Canonical(resource)
	}
	for name, output := range evaluated.Outputs {
		out[name] = output
	}
	return out
}

// The module is only written here. make e2e has OpenTofu plan and apply it.
func TestTheTemplateEqualsTheConstructWhateverTheProps(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var installations []installation
	var contexts []map[string]any
	for _, chance := range []float64{0, 1, 0.3, 0.5, 0.7} {
		in := draw(random, chance)
		installations, contexts = append(installations, in), append(contexts, in.context)
	}
	byEmail := installation{map[string]any{"alarmEmail": "ops@example.com"}, map[string]string{"AlarmEmail": "ops@example.com", "KubeadmSteps": "false"}}
	installations, contexts = append(installations, byEmail), append(contexts, byEmail.context)
	var wanted [][]byte
	stack, err := portable.Derive(portableProps(), func(variants []map[string]any) ([][]byte, error) {
		all, err := synthesise(slices.Concat(variants, contexts))
		if err != nil {
			return nil, err
		}
		wanted = all[len(variants):]
		return all[:len(variants)], nil
	})
	if err != nil {
		t.Fatal(err)
	}
	template, templateErr := stack.CloudFormation()
	_, moduleErr := stack.Terraform()
	if err := errors.Join(templateErr, moduleErr); err != nil {
		t.Fatalf("infra/internal/portable can't translate the construct:\n%v", err)
	}
	if _, err := policies.Evaluate(template, nil); err == nil || !strings.Contains(err.Error(), "Set AlarmTopic or AlarmEmail") {
		t.Errorf("the template must be told whom to page; got %v", err)
	}
	for i, in := range installations {
		if diff := cmp.Diff(evaluate(t, wanted[i], nil), evaluate(t, template, in.parameters)); diff != "" {
			t.Errorf("with %v (-construct +template):\n%s", in.context, diff)
		}
	}
}
