package spec

import (
	"encoding/json"
	"errors"
	"os"
	"testing"
)

// Each file lists specs that a release accepted, which between them use every field and each form of its value.
// A cluster may still have any of them as its accepted spec. Never edit a file: add one for each release.
func TestNoSpecThatAReleaseAcceptedIsRefused(t *testing.T) {
	files, err := os.ReadDir("testdata/accepted")
	if err != nil || len(files) == 0 {
		t.Fatalf("no samples: %v", err)
	}
	for _, file := range files {
		var specs []string
		text, err := os.ReadFile("testdata/accepted/" + file.Name())
		if err = errors.Join(err, json.Unmarshal(text, &specs)); err != nil || len(specs) == 0 {
			t.Fatalf("%s holds no specs: %v", file.Name(), err)
		}
		for _, accepted := range specs {
			if _, _, err := ParseAccepted([]byte(accepted)); err != nil {
				t.Errorf("%s accepted this spec, and now: %v\n%s", file.Name(), err, accepted)
			}
		}
	}
}
