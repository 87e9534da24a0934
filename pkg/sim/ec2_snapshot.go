package sim

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

// Snapshot is an EBS snapshot of one of an instance's two volumes.
type Snapshot struct {
	ID, Instance string
	// State is pending, completed or error.
	State   string
	Tags    Tags
	Started time.Time
}

type volumeSnapshot struct {
	Snapshot
	state history[string] // empty once it is deleted
}

func (w *World) serveSnapshots() {
	serve(w, w.createSnapshots)
	serve(w, w.describeSnapshots)
	serve(w, w.deleteSnapshot)
}

// Snapshots lists those that exist, oldest first.
func (w *World) Snapshots() []Snapshot {
	defer w.lock()()
	return each(where(w.snapshots, func(s *volumeSnapshot) bool { return s.state.latest() != "" }), func(s *volumeSnapshot) Snapshot {
		view := s.Snapshot
		view.State, view.Tags = s.state.latest(), s.Tags.with(nil)
		return view
	})
}

func (i *instance) volumes() []string {
	id := strings.TrimPrefix(i.id, "i-")[1:]
	return []string{"vol-0" + id, "vol-1" + id}
}

func snapshotARN(id string) string {
	return strings.Replace(arn("ec2", "snapshot/"+id), Account, "", 1)
}

// snapshotRequests is what IAM is asked before a write of snapshots. It is nil for EC2's other writes.
func (w *World) snapshotRequests(r request, input any) []request {
	switch in := input.(type) {
	case *ec2.CreateSnapshotsInput:
		id := value(in.InstanceSpecification.InstanceId)
		tags, _ := w.ec2TagsOf(id)
		all := append(r.on(snapshotARN("*"), nil).andTags("CreateTags", snapshotARN("*"), specifiedTags(in.TagSpecifications)), r.on(arn("ec2", "instance/"+id), tags))
		if i := w.instances.get(id); i != nil {
			all = append(all, each(i.volumes(), func(volume string) request { return r.on(arn("ec2", "volume/"+volume), nil) })...)
		}
		return all
	case *ec2.DeleteSnapshotInput:
		return []request{r.on(snapshotARN(value(in.SnapshotId)), value(w.snapshot(value(in.SnapshotId))).Tags)}
	}
	return nil
}

func (w *World) snapshot(id string) *volumeSnapshot {
	if at := slices.IndexFunc(w.snapshots, func(s *volumeSnapshot) bool { return s.ID == id }); at >= 0 {
		return w.snapshots[at]
	}
	return nil
}

// createSnapshots has no idempotency token.
func (w *World) createSnapshots(_ *Call, in *ec2.CreateSnapshotsInput) (*ec2.CreateSnapshotsOutput, error) {
	i, tags := w.instances.get(value(in.InstanceSpecification.InstanceId)), specifiedTags(in.TagSpecifications)
	if i == nil || oneOf(i.state.latest(), shuttingDown, terminated) {
		return nil, refusal("IncorrectState", "The instance is not in a state from which its volumes can be snapshotted")
	}
	if err := tags.check("InvalidParameterValue"); err != nil {
		return nil, err
	}
	out := &ec2.CreateSnapshotsOutput{}
	for _, volume := range i.volumes() {
		s := &volumeSnapshot{Snapshot: Snapshot{ID: w.newID("snap", volume), Instance: i.id, Tags: tags, Started: w.now}}
		s.state.set(w.now, "pending")
		w.snapshots, out.Snapshots = append(w.snapshots, s), append(out.Snapshots, ec2types.SnapshotInfo{SnapshotId: &s.ID, VolumeId: &volume, State: "pending"})
		w.after(w.draw(w.set.Timings.Snapshot, s.ID), func() {
			switch {
			case s.state.latest() == "":
			case i.state.latest() == terminated && w.set.Facts.SnapshotNeedsInstance:
				s.state.set(w.now, "error")
			default:
				s.state.set(w.now, "completed")
			}
		})
	}
	w.note("instance", i.id, "its volumes are being snapshotted")
	return out, nil
}

func (w *World) describeSnapshots(c *Call, in *ec2.DescribeSnapshotsInput) (*ec2.DescribeSnapshotsOutput, error) {
	if !slices.Equal(in.OwnerIds, []string{"self"}) || len(in.SnapshotIds) > 0 {
		return nil, unsimulated("DescribeSnapshots for anything but the owner self")
	}
	found, errFilter := filter(where(w.snapshots, func(s *volumeSnapshot) bool { return s.state.at(c.AsOf) != "" }), in.Filters, nil, func(s *volumeSnapshot) Tags { return s.Tags })
	found, next, errPage := ec2Page(w, c, found, func(s *volumeSnapshot) string { return s.ID }, in.NextToken, in.MaxResults, nil)
	return &ec2.DescribeSnapshotsOutput{NextToken: next, Snapshots: each(found, func(s *volumeSnapshot) ec2types.Snapshot {
		return ec2types.Snapshot{SnapshotId: new(s.ID), StartTime: new(s.Started), State: ec2types.SnapshotState(s.state.at(c.AsOf)), Tags: ec2Tags(s.Tags)}
	})}, cmp.Or(errFilter, errPage)
}

func (w *World) deleteSnapshot(_ *Call, in *ec2.DeleteSnapshotInput) (*ec2.DeleteSnapshotOutput, error) {
	s := w.snapshot(value(in.SnapshotId))
	if s == nil || s.state.latest() == "" {
		return nil, refusal("InvalidSnapshot.NotFound", "The snapshot '%s' does not exist.", value(in.SnapshotId))
	}
	s.state.set(w.now, "")
	return &ec2.DeleteSnapshotOutput{}, nil
}
