package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/fairlead/fairlead/pkg/cli/term"
)

type fleetValidation struct {
	Valid bool       `json:"valid"`
	Files []specFile `json:"files"`
}

func (a *app) validateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "validate -f FILE", Short: "Check specs, and show every error and warning", Args: operands,
		Example: "  fairlead validate -f prod.yaml\n  fairlead validate -f clusters/",
	}
	paths := fileFlag(cmd, "a spec to check, or a folder of CLUSTER.yaml files; may be repeated")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if len(*paths) == 0 {
			return misuse(cmd, "-f FILE is missing")
		}
		files, err := a.readFiles(cmd.Context(), *paths)
		if err != nil {
			return err
		}
		valid := len(slices.DeleteFunc(slices.Clone(files), func(f specFile) bool { return !f.Valid }))
		switch {
		case !a.json():
			if printFiles(a.out, files); isFleet(*paths) {
				a.out.Paint(term.Bold, "Valid: %d of %s.", valid, term.Count(len(files), "file"))
			}
		case isFleet(*paths):
			err = emit(a, fleetValidation{valid == len(files), files})
		default:
			err = emit(a, files[0])
		}
		if err != nil || valid == len(files) {
			return err
		}
		return exitFailed
	}
	return cmd
}
