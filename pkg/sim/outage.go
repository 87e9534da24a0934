package sim

import "slices"

// ErrZoneOutage is what a call gets that has to ask a zone that is out. It is an HTTP 503, which the SDK retries.
var ErrZoneOutage = Refusal("ServiceUnavailable", "An Availability Zone is not available. Try again later.")

// FailZone begins an outage of an Availability Zone. Its instances die, groups launch elsewhere if they can, and
// DescribeInstances fails unless it is given only instance ids in other zones. Balancers go on answering there.
func (w *World) FailZone(zone string) {
	defer w.lock()()
	w.failedZones = append(w.failedZones, zone)
	w.note("zone", zone, "outage begins")
	for _, i := range w.instances.values {
		if i.subnet.Zone == zone && i.alive() {
			w.powerOff(i, terminated)
			w.noticeDeath(i)
		}
	}
}

// RestoreZone ends a zone's outage. Its instances stay dead.
func (w *World) RestoreZone(zone string) {
	defer w.lock()()
	w.failedZones = without(w.failedZones, zone)
	w.note("zone", zone, "outage ends")
}

func (w *World) zoneFailed(s *subnet) bool { return slices.Contains(w.failedZones, s.Zone) }

// launchSubnets are the group's subnets in zones that work.
func (w *World) launchSubnets(g *group) []*subnet {
	return where(g.subnets, func(s *subnet) bool { return !w.zoneFailed(s) })
}

// reachesFailedZone says whether a DescribeInstances with these ids has to ask a zone that is out.
// A filter on instance-id is not a list of ids: every zone is asked.
func (w *World) reachesFailedZone(ids []string) bool {
	return len(w.failedZones) > 0 && (len(ids) == 0 || slices.ContainsFunc(ids, func(id string) bool {
		i := w.instances.get(id)
		return i != nil && w.zoneFailed(i.subnet)
	}))
}

// ShiftAwayFrom starts a zonal shift on every NLB that allows one: no new connection goes to the zone, whatever its targets' health.
func (w *World) ShiftAwayFrom(zone string) (end func()) {
	defer w.lock()()
	w.shiftedZones = append(w.shiftedZones, zone)
	w.note("zone", zone, "zonal shift begins")
	return func() {
		defer w.lock()()
		w.shiftedZones = without(w.shiftedZones, zone)
		w.note("zone", zone, "zonal shift ends")
	}
}

func (w *World) shifted(b *balancer, zone string) bool {
	return b != nil && slices.Contains(w.shiftedZones, zone) && b.attributes.on("zonal_shift.config.enabled")
}
