package rig

import (
	"log/slog"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/fairlead/fairlead/events"
	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/reconcile"
	"github.com/fairlead/fairlead/pkg/sim"
)

// Redeploy replaces the functions with altered ones, which keep their roles, table and log.
func (r *Rig) Redeploy(config func(aws.Config) aws.Config, wrap func(sim.Handler) sim.Handler) {
	r.Stack.Stop()
	log := slog.New(slog.NewJSONHandler(&r.log, nil))
	r.Stack = r.Deploy(string(names.Default), func(f events.Function, cfg aws.Config) sim.Handler {
		e := reconcile.New(config(cfg), names.Default, log.With("function", f))
		return wrap(map[events.Function]sim.Handler{events.Register: e.Register, events.Deregister: e.Deregister, events.Reconcile: e.Reconcile}[f])
	})
}
