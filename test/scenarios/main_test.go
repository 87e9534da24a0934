package scenarios

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/fairlead/fairlead/test/rig"
)

// TestMain holds the roles to least privilege: after all the stories, a grant that none needed is a failure.
func TestMain(m *testing.M) {
	if m.Run() != 0 || filtered() {
		return
	}
	if unused := rig.UnusedGrants(); len(unused) > 0 {
		fmt.Printf("FAIL: no story needs these grants; tell one that does, or remove them:\n%s\n", strings.Join(unused, "\n"))
		os.Exit(1)
	}
}

func filtered() bool {
	return testing.Short() || flag.Lookup("test.run").Value.String()+flag.Lookup("test.skip").Value.String()+flag.Lookup("test.list").Value.String() != ""
}
