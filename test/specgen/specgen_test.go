package specgen

import (
	"testing"

	"github.com/fairlead/fairlead/pkg/sim"
	"github.com/fairlead/fairlead/pkg/spec"
)

func TestDrawsAreValidVariedAndRepeatable(t *testing.T) {
	const seeds, edits = 100, 3
	w := sim.New(1)
	defer w.Close()
	account := Furnish(w, "cp", w.AddHostedZone("example.com"), []string{"a.example.com", "b.example.com"})
	seen := map[string]bool{}
	for n := range seeds * edits {
		seed, edit := uint64(n/edits), n%edits
		text, err := account.Spec(seed, edit)
		if err == nil {
			_, _, err = spec.Parse([]byte(text))
		}
		if err != nil {
			t.Fatalf("seed %d, edit %d: %v\n%s", seed, edit, err, text)
		}
		if again, _ := account.Spec(seed, edit); again != text {
			t.Fatalf("seed %d, edit %d gave two specs", seed, edit)
		}
		seen[text] = true
	}
	if len(seen) < seeds*edits*9/10 {
		t.Errorf("only %d of %d draws differ", len(seen), seeds*edits)
	}
}
