package doctor

import (
	"slices"
	"testing"

	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/snapshot"
	"github.com/fairlead/fairlead/pkg/spec"
)

func TestOnlyAPortThatItselfAnswersReadyzIsTheAPIs(t *testing.T) {
	s, _, err := spec.Parse([]byte(`
preset: openshift
nodes: {autoScalingGroups: [cp]}
loadBalancers:
  - name: api
    awsName: theirs
    listeners:
      - {port: 6443}
      - {port: 7443, healthCheck: {protocol: HTTPS, path: /readyz}}
      - {port: 8132, healthCheck: {protocol: HTTPS, path: /readyz, port: 6443}}
      - {port: 8443, healthCheck: {protocol: HTTPS, path: /readyz, port: 8443}}
      - {port: 22623, healthCheck: {protocol: HTTPS, path: /readyz}}
`))
	if err != nil {
		t.Fatal(err)
	}
	live := &snapshot.Balancer{Tags: map[string]string{names.TagDeployment: string(names.Default), names.TagCluster: "prod", names.TagBalancer: "api"}}
	for _, l := range s.LoadBalancers[0].Listeners {
		var listener snapshot.Listener
		listener.Port = l.Port
		live.Listeners = append(live.Listeners, listener)
	}
	var in Input
	in.Cluster, in.Spec = names.Cluster{Deployment: names.Default, Name: "prod"}, s
	in.Snapshot.Balancers = map[string]*snapshot.Balancer{"theirs": live}
	want := []Port{{6443, true}, {7443, true}, {8132, false}, {8443, true}, {22623, false}}
	if got := in.Endpoints()[0].Ports; !slices.Equal(got, want) {
		t.Errorf("the ports are %v, want %v", got, want)
	}
}
