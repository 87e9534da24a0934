package portable

import (
	"errors"
	"fmt"
	"strings"

	"github.com/fairlead/fairlead/infra/internal/zone"
)

const generated = "# Generated from Fairlead's CDK construct. Set the variables instead of editing it.\n\n"

var preamble = fmt.Sprintf(`terraform {
  required_version = ">= 1.3"

  required_providers {
    aws = { source = "hashicorp/aws", version = ">= 6.0" }
  }
}

data "aws_partition" "current" {}
data "aws_region" "current" {}
data "aws_caller_identity" "current" {}

locals {
  partition = data.aws_partition.current.partition
  region    = data.aws_region.current.region
  account   = data.aws_caller_identity.current.account_id

  # IAM compares record names in lower case, with no final dot.
  zones = [for zone in var.hosted_zones : {
    id      = trimprefix(zone.id, "/hostedzone/")
    records = [for name in zone.records : trimsuffix(lower(name), ".")]
    role    = zone.role
  }]
  # IAM limits a policy's size, so each of these groups has a policy of its own.
  zone_groups = chunklist(local.zones, %d)
}

`, zone.PerPolicy)

type moduleWriter struct {
	*Stack
	main *block
	errs []error
}

func (w *moduleWriter) fail(format string, args ...any) {
	w.errs = append(w.errs, fmt.Errorf(format, args...))
}

// Terraform gives the module's files, by name. The functions' zips go beside them.
func (s *Stack) Terraform() (map[string][]byte, error) {
	w := &moduleWriter{Stack: s, main: newFile()}
	top := scope{moduleWriter: w, zones: "local.zones"}
	for _, resource := range s.resources.children {
		top.resource(resource)
	}
	variables, outputs := newFile(), newFile()
	for _, p := range s.props {
		p.declare(variables.add("variable", snakeCase(p.Key)))
		if p.Formerly != "" {
			variables.add("variable", snakeCase(p.Formerly)).set("description", quote("Deprecated: false is the same as "+snakeCase(p.Key)+" = true")).
				set("type", "bool").set("default", "true").set("nullable", "false")
		}
	}
	for _, output := range s.outputs.children {
		value := *output.field("Value")
		if value.kind == joined {
			value.kind = list // CloudFormation's outputs are strings; Terraform's need not be.
		}
		outputs.add("output", snakeCase(output.key)).set("value", top.ifThen(output.when, top.expression(&value), "null"))
	}
	return map[string][]byte{
		"main.tf":      w.main.file(generated + preamble),
		"variables.tf": variables.file(generated),
		"outputs.tf":   outputs.file(generated),
	}, errors.Join(w.errs...)
}

func (p Prop) declare(b *block) {
	name := "var." + snakeCase(p.Key)
	validate := func(condition, message string) {
		b.add("validation").set("condition", condition).set("error_message", quote(message))
	}
	matches := func(pattern, value string) string {
		return fmt.Sprintf("can(regex(%s, %s))", quote("^("+pattern+")$"), value)
	}
	valid := func(value string) string {
		if p.Reserved != "" {
			return matches(p.Pattern, value) + " && !" + matches("("+p.Reserved+").*", value)
		}
		return matches(p.Pattern, value)
	}
	b.set("description", quote(p.Description))
	switch p.Kind {
	case Switch, OptOut:
		b.set("type", "bool").set("default", "false")
	case Text:
		if b.set("type", "string"); p.Default == "" {
			b.set("default", "null")
			validate(name+" == null || "+valid(name), p.Description+".")
			return
		}
		b.set("default", quote(p.Default))
		validate(valid(name), p.Description+".")
	case Number:
		b.set("type", "number").set("default", p.Default)
		validate(fmt.Sprintf("contains([%s], %s)", strings.Join(p.Choices, ", "), name), "Use one of "+strings.Join(p.Choices, ", ")+".")
	case Choice:
		b.set("type", "string").set("default", quote(p.Default))
		validate(fmt.Sprintf(`contains(["%s"], %s)`, strings.Join(p.Choices, `", "`), name), "Use one of "+strings.Join(p.Choices, ", ")+".")
	case Names:
		b.set("type", "list(string)").set("default", "[]")
		validate(fmt.Sprintf("alltrue([for name in %s : %s])", name, valid("name")), p.Description+".")
	case Zones:
		b.set("type", "list(object({ id = string, records = list(string), role = optional(string) }))").set("default", "[]")
		each := func(test string) string { return fmt.Sprintf("alltrue([for zone in %s : %s])", name, test) }
		validate(fmt.Sprintf("length(%s) <= %d", name, zone.Max), fmt.Sprintf("A deployment takes %d zones; use another deployment for the rest.", zone.Max))
		validate(fmt.Sprintf("length(distinct(%[1]s[*].id)) == length(%[1]s)", name), "List each zone once.")
		validate(each(matches("(/hostedzone/)?"+zone.IDPattern, "zone.id")), "Give each zone's id, such as Z0123456789ABCDEFGHIJ.")
		validate(each("length(zone.records) > 0 && alltrue([for name in zone.records : "+matches(zone.RecordPattern+`\.?`, "lower(name)")+"])"),
			"List each zone's record names to grant, or * for all.")
		validate(each("zone.role == null || "+matches(zone.RolePattern, "zone.role")), "A zone's role is the ARN of an IAM role.")
		validate(each(fmt.Sprintf(`zone.role == null || length(join(",", zone.records)) <= %d`, zone.MaxRecordsWithRole)),
			fmt.Sprintf("A zone with a role may have %d characters of names; grant names with a *.", zone.MaxRecordsWithRole))
	}
	b.set("nullable", "false")
}

func (w *moduleWriter) ruleFor(id string) resourceRule {
	return resourceRules()[w.resources.field(id).field("Type").text]
}

// name is a resource's name in the module. Users' state holds it, so renaming a construct replaces the resource.
func (w *moduleWriter) name(id string) string {
	return snakeCase(strings.TrimSuffix(w.paths[id], "/Resource"))
}

func (w *moduleWriter) address(id string) string { return w.ruleFor(id).kind + "." + w.name(id) }

// perZoneGroup reports whether the construct makes this resource again for each further group of zones.
func (w *moduleWriter) perZoneGroup(id string) bool { return w.paths[id] == "LocalRecords/Resource" }

func (s scope) resource(n *node) {
	rule := s.ruleFor(n.key)
	if rule.kind == "" {
		s.fail("%s: the type %s is not translated; add it to resourceRules", n.key, n.field("Type").text)
		return
	}
	t := target{scope: s, id: n.key, block: s.main.add("resource", rule.kind, s.name(n.key))}
	if s.perZoneGroup(n.key) {
		t.zones = "local.zone_groups[count.index]"
		t.block.set("count", "length(local.zone_groups)")
	} else if len(n.when) > 0 {
		t.block.set("count", s.ifThen(n.when, "1", "0"))
	}
	if rule.unnamed {
		// The provider adds 26 characters, and a role's or a rule's name has at most 64.
		t.block.set("name_prefix", fmt.Sprintf(`substr("${var.deployment}-%s-", 0, 38)`, strings.ReplaceAll(s.name(n.key), "_", "-")))
	}
	var dependsOn []string
	for _, field := range n.children {
		switch {
		case field.key == "Type", strings.HasSuffix(field.key, "Policy") && field.text == "Delete":
		case field.key == "Properties":
			rule.properties.write(t, field)
		case field.key == "DependsOn":
			for _, id := range field.children {
				dependsOn = append(dependsOn, s.dependencies(id.text)...)
			}
		default:
			s.fail("%s: %s is not translated", n.key, field.key)
		}
	}
	if len(dependsOn) > 0 {
		t.block.set("depends_on", sequence("[", dependsOn, "]"))
	}
	if rule.guarded {
		s.guard(t.block.add("lifecycle"))
	}
}

// guard has Terraform refuse a plan that destroys the resource, or that lacks a variable which must be set.
// A variable's own validation can't read another variable before Terraform 1.9.
func (s scope) guard(lifecycle *block) {
	lifecycle.set("prevent_destroy", "true")
	for _, p := range s.props {
		if p.None != "" {
			variables, message := s.alternatives(p, snakeCase)
			lifecycle.add("precondition").set("condition", "var."+strings.Join(variables, " != null || var.")+" != null").set("error_message", quote(message))
		}
	}
}

// dependencies counts a role's policies as part of it, as CloudFormation does: Lambda
// refuses a function whose role may not yet send to the dead-letter queue.
func (s scope) dependencies(id string) []string {
	addresses, properties := []string{s.address(id)}, s.resources.field(id).field("Properties")
	if properties.field("Policies") != nil {
		addresses = append(addresses, "aws_iam_role_policy."+s.name(id))
	}
	if properties.field("ManagedPolicyArns") != nil {
		addresses = append(addresses, "aws_iam_role_policy_attachment."+s.name(id))
	}
	return addresses
}
