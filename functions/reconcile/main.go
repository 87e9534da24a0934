// Command reconcile is the Lambda function that sweeps the clusters, and applies edits to their specs.
package main

import (
	"log"

	"github.com/aws/aws-lambda-go/lambda"

	"github.com/fairlead/fairlead/pkg/reconcile"
)

func main() {
	e, err := reconcile.FromEnvironment()
	if err != nil {
		log.Fatal(err)
	}
	lambda.Start(e.Reconcile)
}
