// Package policies gives tests the IAM policies and the SSM documents that the stack synthesises, with no need for
// the CDK or Node. It reads the copies in the folder stacks, which go test ./infra checks and -update rewrites.
package policies

import (
	"bytes"
	"embed"
	"encoding/json"
	"sync"

	"go.yaml.in/yaml/v3"
)

// Where the stack is taken to be deployed.
const (
	Partition = "aws"
	Region    = "us-east-1"
	Account   = "123456789012"
)

// What the props of the copied stacks name.
const (
	// Zone stands in for the hosted zone, whose id differs with each seed.
	Zone        = "ZSTANDIN0000000000000"
	OwnDocument = "own-steps"
	DNSAccount  = "222233334444"
	DNSRole     = "arn:aws:iam::" + DNSAccount + ":role/fairlead-dns"
)

// Records are names in Zone.
var Records = []string{"api.example.com", "internal.example.com", "public.example.com"}

// The copied stacks.
var (
	// Full grants Records, internet-facing balancers and OwnDocument.
	Full = copied[Stack]("full")
	// Private grants the first of Records, and otherwise has the default props.
	Private = copied[Stack]("private")
	// ZoneInDNSAccount grants Records through DNSRole.
	ZoneInDNSAccount = copied[Stack]("dns-account")

	documents = copied[map[string]any]("documents")
)

//go:embed stacks
var copies embed.FS

func copied[T any](name string) func() T {
	return sync.OnceValue(func() (value T) {
		if err := yaml.Unmarshal(must(copies.ReadFile("stacks/"+name+".yaml")), &value); err != nil {
			panic(err)
		}
		return value
	})
}

// Stack is what tests need of a template, with no intrinsic functions left in it.
type Stack struct {
	// Resources counts the resources of each type.
	Resources map[string]int
	MemoryMiB float64
	Schedule  string
	// Parameters are the values that the stack puts in Parameter Store, by name.
	Parameters map[string]string
	// Principals are "register", "deregister", "reconcile", "reader" and "operator".
	Principals map[string]Principal
	// Documents are the contents of the SSM documents, by name. They are the same in each stack, so they have one copy.
	Documents map[string]any `yaml:"-"`
}

// Principal is all that a function or a user of the command may do.
type Principal struct {
	Statements []any
	// Indirect gives the reason for each action that AWS needs though Fairlead never calls it.
	Indirect map[string]string `yaml:",omitempty"`
}

// Policy is a principal's IAM policy document, with this hosted zone in the place of Zone.
func (s Stack) Policy(principal, zone string) []byte {
	document := must(json.Marshal(map[string]any{"Version": "2012-10-17", "Statement": s.Principals[principal].Statements}))
	return bytes.ReplaceAll(document, []byte(Zone), []byte(zone))
}

// Document is the content of one of the stack's SSM documents, as JSON.
func Document(name string) []byte {
	content, ok := documents()[name]
	if !ok {
		panic("the stack has no document " + name)
	}
	return must(json.Marshal(content))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
