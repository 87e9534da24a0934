// Fairlead keeps a self-managed Kubernetes API reachable on AWS. This is its operator's command.
package main

import (
	"os"

	"github.com/fairlead/fairlead/pkg/cli"
)

func main() { os.Exit(cli.Main()) }
