package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/fairlead/fairlead/pkg/demo"
)

func (a *app) demoCommand() *cobra.Command {
	return &cobra.Command{
		Use: "demo", Short: "Watch Fairlead work in a simulated AWS account", Args: operands,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if a.json() {
				return errors.New("the demo is a timeline to read, and has no JSON form")
			}
			return demo.Run(a.stdout)
		},
	}
}
