// Command deregister is the Lambda function that drains the nodes that may be leaving.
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
	lambda.Start(e.Deregister)
}
