package scenarios

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/fairlead/fairlead/pkg/names"
	"github.com/fairlead/fairlead/pkg/reconcile"
	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/test/rig"
)

// manyTags is a spec with as many tags as are allowed. Their keys are of a length, and don't compress.
func manyTags(balancers, keyLength int, salt string) string {
	var tags, list []string
	for i := range 44 {
		sum := sha256.Sum256(fmt.Append(nil, salt, i))
		second := sha256.Sum256(sum[:])
		third := sha256.Sum256(second[:])
		tags = append(tags, "k"+base64.RawURLEncoding.EncodeToString(slices.Concat(sum[:], second[:], third[:]))[:keyLength-1]+": v")
	}
	for i := range balancers {
		list = append(list, fmt.Sprintf("{name: b%d, deletionProtection: false}", i))
	}
	return fmt.Sprintf("nodes: {autoScalingGroups: [cp]}\ntags: {%s}\nloadBalancers: [%s]\n", strings.Join(tags, ", "), strings.Join(list, ", "))
}

func TestALedgerFitsWhateverTheSpec(t *testing.T) {
	for name, c := range map[string]struct{ balancers, keyLength, parameters int }{
		"six balancers and 44 tags": {6, 30, 1}, "the longest keys": {2, 128, 2},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rig.Run(t, 1, func(r *rig.Rig) {
				ledger, most := names.Default.Parameter(names.Ledgers, rig.Cluster), atomic.Int32{}
				r.Observe(func(c sim.Call) {
					if c.Operation == "PutParameter" {
						most.Store(max(most.Load(), int32(len(r.Parameters(ledger)))))
					}
				})
				r.Nodes(1)
				r.Boot(manyTags(c.balancers, c.keyLength, "first"))
				// The ledger holds both sets of keys until the old tags are gone.
				second := manyTags(c.balancers, c.keyLength, "second")
				r.Boot(second)
				if s := r.Status(); len(s.Findings) > 0 || int(most.Load()) < c.parameters || !strings.HasPrefix(r.Parameters(ledger)[ledger], `{"format":2,`) {
					r.T.Errorf("the ledger took up to %d parameters, and the findings are %v", most.Load(), s.Findings)
				}
				for key := range r.Live("b0").Tags {
					if len(key) == c.keyLength && !strings.Contains(second, key) {
						r.T.Errorf("the tag %s was forgotten", key)
					}
				}
				r.Silent()

				r.Put("state: absent\n" + second)
				r.Until(time.Hour, "the teardown", func(s reconcile.Status) bool { return s.Finished })
				if left := r.Parameters(ledger); len(left)+len(r.Balancers()) > 0 {
					r.T.Errorf("left behind: %v, %v", slices.Collect(maps.Keys(left)), r.Balancers())
				}
			})
		})
	}
}
