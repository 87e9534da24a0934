// Package sim is a simulated AWS account with time, lifecycle hooks and client
// traffic. It plugs in below the real SDK clients, and follows AWS: it rejects
// what AWS rejects, and fails any call that it does not model. Under
// testing/synctest an hour takes milliseconds, and one seed gives one trace.
//
// A whole scenario:
//
//	synctest.Test(t, func(t *testing.T) {
//		w := sim.New(1)
//		defer w.Close()
//		w.AddGroup(sim.Group{Name: "cp", Size: 3, Tags: sim.Tags{"fairlead:allow": "fairlead"}})
//		w.Deploy("fairlead", func(f events.Function, cfg aws.Config) sim.Handler {
//			return handlerOf(f, cfg) // called at each cold start
//		})
//		ssm.NewFromConfig(w.Config(sim.Operator)).PutParameter(ctx, spec) // hand edits use the SDK
//		time.Sleep(10 * time.Minute)
//
//		client := w.Connect(sim.Client{Name: w.Balancers()[0].DNSName})
//		w.Set(func(s *sim.Settings) { s.Faults.LostEvents = 0.5 })
//		w.Refresh("cp", sim.LaunchFirst)
//		if !w.Await(time.Hour, func() bool { return w.Settled("cp") }) {
//			t.Error("the refresh did not finish")
//		}
//		if counts := client.Stop(); counts.Failed > 0 {
//			t.Error(counts, w.Timeline())
//		}
//	})
//
// The methods of [World] come in five kinds.
//
//   - Build: AddGroup, AddInstance, AddSubnet, AddSecurityGroup, AddPrefixList,
//     AddElasticIP, AddHostedZone, AddVPC, AddDocument, Deploy, Restrict. Balancers, target
//     groups, records, rules, tags and parameters go through the SDK, with Config.
//   - Disturb: Scale, Refresh, RefreshInBatches, Replace, Retire, Standby, Resume, Detach,
//     DeleteGroup, SetTemplate and AddTemplateVersion through a group; Terminate, Stop, Start, Interrupt, SetNode,
//     FailZone and RestoreZone past it.
//   - Break: Set (rates of [Faults], [Limits], [Facts], [Timings]) and Intercept (a
//     scripted [Fault]); on a [Deployment], Stop, Start, Invoke, Deliver and EmptyTable.
//   - Use: Connect, Routes, Probe, RunCommands.
//   - Look: Balancers, TargetGroups, Instances, Groups (each also singly), Members,
//     Settled, SecurityGroups, Records, Parameters, Etcd and Dump show the truth now; Calls,
//     Invocations, Commands, HookOutcomes, Refreshes, Grants and Timeline the past; Observe each call.
package sim
