package main

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/aws/aws-cdk-go/awscdk/v2"

	"github.com/fairlead/fairlead/infra"
	"github.com/fairlead/fairlead/infra/internal/bundle"
	"github.com/fairlead/fairlead/infra/internal/portable"
	"github.com/fairlead/fairlead/pkg/names"
)

// portableProps are the context keys that become the template's parameters and the module's variables: all but binaries.
func portableProps() []portable.Prop {
	var days []string
	for _, n := range slices.Sorted(maps.Keys(retentions)) {
		days = append(days, strconv.Itoa(n))
	}
	return []portable.Prop{
		{Key: "deployment", Kind: portable.Text, Default: string(names.Default), Sample: "sampledeployment",
			Pattern: `[A-Za-z0-9][A-Za-z0-9_-]{2,31}`, Reserved: `[Aa][Ww][Ss]|[Ss][Ss][Mm]`,
			Description: "Gives every other name: 3 to 32 letters, digits, _ and -, not starting with aws or ssm"},
		{Key: "hostedZones", Kind: portable.Zones,
			Description: "The record names that specs may claim in each hosted zone, and the role to assume for a zone in another account"},
		{Key: "internetFacing", Kind: portable.Switch, Description: "Lets specs create internet-facing balancers"},
		{Key: "noBuiltInSteps", Kind: portable.OptOut, Formerly: "kubeadmSteps",
			Description: "Leaves out the node steps for kubeadm, RKE2 and k3s, which reconcile may otherwise run as root on instances with the consent tag"},
		{Key: "stepDocuments", Kind: portable.Names, Sample: "sampledocument", With: "noBuiltInSteps",
			Pattern: `[A-Za-z0-9._-]{3,128}`, Reserved: `[Aa]([Ww][Ss]|[Mm][Aa][Zz][Oo][Nn]|[Mm][Zz][Nn])`,
			Description: "An SSM document of your own for node steps, which reconcile may run as root on instances with the consent tag"},
		{Key: "schedule", Kind: portable.Choice, Default: "1m", Choices: []string{"1m", "2m", "3m"}, Description: "The time between sweeps"},
		{Key: "logRetention", Kind: portable.Number, Default: "30", Sample: "3653", Choices: days, Description: "How many days the functions' logs are kept"},
		{Key: "permissionsBoundary", Kind: portable.Text, Sample: "arn:aws:iam::999999999999:policy/sample", Pattern: policyARN,
			Description: "The ARN of an IAM policy, to set as each role's permissions boundary"},
		{Key: "alarmTopic", Kind: portable.Text, Sample: "arn:aws:sns:us-east-1:999999999999:sample", Pattern: topicOrNone, None: noTopic,
			Description: "The ARN of a standard SNS topic in this region, for alarms and pages; or none"},
		{Key: "alarmEmail", Kind: portable.Text, Sample: "sample@sample.invalid", Pattern: infra.EmailPattern, With: "alarmTopic",
			Description: "An email address for alarms and pages, which must confirm its subscription"},
		{Key: "dashboard", Kind: portable.Switch, Description: "Adds a CloudWatch dashboard"},
	}
}

// release writes the functions' zips, the CloudFormation template, and the Terraform module with the zips in it.
func release(binaries, out string) error {
	stack, err := portable.Derive(portableProps(), synthesise)
	if err != nil {
		return err
	}
	template, templateErr := stack.CloudFormation()
	module, moduleErr := stack.Terraform()
	if err := errors.Join(templateErr, moduleErr, os.MkdirAll(out, 0o755)); err != nil {
		return err
	}
	zips, err := bundle.Zip(binaries, out)
	if err != nil {
		return err
	}
	for _, path := range zips {
		if module[filepath.Base(path)], err = os.ReadFile(path); err != nil {
			return err
		}
	}
	return errors.Join(
		os.WriteFile(filepath.Join(out, "fairlead.template.json"), template, 0o644),
		bundle.Write(filepath.Join(out, "fairlead-terraform.zip"), module, 0o644))
}

// synthesise gives the template for each context.
func synthesise(contexts []map[string]any) ([][]byte, error) {
	scratch, err := os.MkdirTemp("", "fairlead-release-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	if err := bundle.WriteStandIns(scratch); err != nil {
		return nil, err
	}
	app := awscdk.NewApp(&awscdk.AppProps{
		Outdir: &scratch, TreeMetadata: new(false), StackTraces: new(false), Context: &map[string]any{"aws:cdk:enable-path-metadata": true},
	})
	for i, context := range contexts {
		context = maps.Clone(context)
		context["binaries"] = scratch
		if err := addStack(app, context, func(names.Deployment) string { return fmt.Sprint("Stack", i) }); err != nil {
			return nil, err
		}
	}
	app.Synth(nil)
	templates := make([][]byte, len(contexts))
	for i := range contexts {
		if templates[i], err = os.ReadFile(filepath.Join(scratch, fmt.Sprintf("Stack%d.template.json", i))); err != nil {
			return nil, err
		}
	}
	return templates, nil
}
