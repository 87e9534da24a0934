// Command register is the Lambda function that adds the nodes that may be joining.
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
	lambda.Start(e.Register)
}
