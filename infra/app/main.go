// Command app is the CDK app that cdk.json runs: one stack holding one
// deployment, configured from the CDK's context. As "app release BINARIES OUT" it
// writes the files that install Fairlead without the CDK.
package main

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssns"
	"github.com/aws/jsii-runtime-go"

	"github.com/fairlead/fairlead/infra"
	"github.com/fairlead/fairlead/pkg/names"
)

func main() {
	err := run(os.Args[1:])
	jsii.Close()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(args []string) error {
	switch {
	case len(args) == 3 && args[0] == "release":
		return release(args[1], args[2])
	case len(args) > 0:
		return errors.New("usage: app [release BINARIES OUT]")
	}
	app := awscdk.NewApp(nil)
	context, _ := app.Node().GetAllContext(nil).(map[string]any)
	if err := addStack(app, context, stackName); err != nil {
		return err
	}
	app.Synth(nil)
	return nil
}

func addStack(app awscdk.App, context map[string]any, name func(names.Deployment) string) error {
	c, err := readContext(context)
	if err != nil {
		return err
	}
	deployment, err := names.ParseDeployment(c.Deployment)
	if err != nil {
		return err
	}
	stack := awscdk.NewStack(app, jsii.String(name(deployment)), &awscdk.StackProps{
		Description: jsii.String("Fairlead keeps self-managed Kubernetes APIs reachable"),
	})
	c.NoAlarmTopic = c.alarmTopic == noTopic
	if c.alarmTopic != "" && !c.NoAlarmTopic {
		c.AlarmTopic = awssns.Topic_FromTopicArn(stack, jsii.String("AlarmTopic"), &c.alarmTopic)
	}
	if c.boundary != "" {
		c.PermissionsBoundary = awsiam.ManagedPolicy_FromManagedPolicyArn(stack, jsii.String("Boundary"), &c.boundary)
	}
	fairlead, err := infra.New(stack, "Fairlead", c.Props)
	if err != nil {
		return err
	}
	var operator []*string
	for _, policy := range fairlead.OperatorPolicies {
		operator = append(operator, policy.ManagedPolicyArn())
	}
	awscdk.NewCfnOutput(stack, jsii.String("ReaderPolicy"), &awscdk.CfnOutputProps{Value: fairlead.ReaderPolicy.ManagedPolicyArn()})
	awscdk.NewCfnOutput(stack, jsii.String("OperatorPolicies"), &awscdk.CfnOutputProps{Value: awscdk.Fn_Join(jsii.String(" "), &operator)})
	return nil
}

// stackName differs for each deployment, or deploying one would replace another.
func stackName(d names.Deployment) string {
	if d == names.Default {
		return "Fairlead"
	}
	name := "Fairlead-" + string(d)
	if strings.Contains(name, "_") { // CloudFormation allows none.
		return fmt.Sprintf("%s-%.3x", strings.ReplaceAll(name, "_", "-"), sha256.Sum256([]byte(d)))
	}
	return name
}
