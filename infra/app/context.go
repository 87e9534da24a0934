package main

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agnivade/levenshtein"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslogs"

	"github.com/fairlead/fairlead/infra"
)

// config is the props, and the ARNs that become props once there is a stack.
type config struct {
	infra.Props
	alarmTopic, boundary string
}

// readContext takes each value as cdk.json holds it, or as text from -c key=value.
func readContext(context map[string]any) (config, error) {
	var c config
	kubeadmSteps := true
	settings := map[string]func(any) error{
		"deployment":          into(&c.Deployment, text),
		"hostedZones":         into(&c.HostedZones, hostedZones),
		"internetFacing":      into(&c.InternetFacing, boolean),
		"noBuiltInSteps":      into(&c.NoBuiltInSteps, boolean),
		"kubeadmSteps":        into(&kubeadmSteps, boolean),
		"stepDocuments":       into(&c.StepDocuments, nameList),
		"schedule":            into(&c.Schedule, schedule),
		"logRetention":        into(&c.LogRetention, retention),
		"permissionsBoundary": into(&c.boundary, arn(policyARN, "an IAM policy")),
		"binaries":            into(&c.Binaries, text),
		"alarmTopic":          into(&c.alarmTopic, arn(topicOrNone, "a standard SNS topic, or none")),
		"alarmEmail":          into(&c.AlarmEmail, text),
		"dashboard":           into(&c.Dashboard, boolean),
	}
	var errs []error
	for _, key := range slices.Sorted(maps.Keys(context)) {
		if set, ok := settings[key]; ok {
			if err := set(context[key]); err != nil {
				errs = append(errs, fmt.Errorf("context %s=%v: %w", key, context[key], err))
			}
			continue
		}
		// The CDK keeps keys of its own here, so only a near miss is an error.
		for known := range settings {
			if levenshtein.ComputeDistance(strings.ToLower(key), strings.ToLower(known)) <= 2 {
				errs = append(errs, fmt.Errorf("context %s: unknown; did you mean %s?", key, known))
			}
		}
	}
	c.NoBuiltInSteps = c.NoBuiltInSteps || !kubeadmSteps
	return c, errors.Join(errs...)
}

func into[T any](field *T, parse func(any) (T, error)) func(any) error {
	return func(value any) (err error) {
		*field, err = parse(value)
		return err
	}
}

func text(value any) (string, error) {
	if s, ok := value.(string); ok {
		return s, nil
	}
	return "", errors.New("use a string")
}

// nameList reads "a,b", or ["a", "b"].
func nameList(value any) (list []string, err error) {
	items, isList := value.([]any)
	if !isList {
		items = []any{value}
	}
	for _, item := range items {
		names, ok := item.(string)
		if !ok {
			return nil, errors.New(`use NAME,NAME, or in cdk.json ["NAME"]`)
		}
		list = append(list, strings.FieldsFunc(names, func(c rune) bool { return c == ',' || c == ' ' })...)
	}
	return list, nil
}

func boolean(value any) (bool, error) {
	b, err := strconv.ParseBool(fmt.Sprint(value))
	if err != nil {
		return false, errors.New("use true or false")
	}
	return b, nil
}

func schedule(value any) (time.Duration, error) {
	d, err := time.ParseDuration(fmt.Sprint(value))
	if err != nil || d <= 0 {
		return 0, errors.New("use 1m, 2m or 3m")
	}
	return d, nil
}

const (
	policyARN   = `arn:aws[a-z-]*:iam::(\d{12}|aws):policy/\S+`
	topicOrNone = `(arn:aws[a-z-]*:sns:[a-z0-9-]+:\d{12}:[\w-]+|` + noTopic + `)`
	noTopic     = "none"
)

func arn(pattern, what string) func(any) (string, error) {
	return func(value any) (string, error) {
		s := fmt.Sprint(value)
		if !regexp.MustCompile(`^` + pattern + `$`).MatchString(s) {
			return "", fmt.Errorf("use the ARN of %s", what)
		}
		return s, nil
	}
}

var retentions = map[int]awslogs.RetentionDays{
	1: awslogs.RetentionDays_ONE_DAY, 3: awslogs.RetentionDays_THREE_DAYS, 5: awslogs.RetentionDays_FIVE_DAYS,
	7: awslogs.RetentionDays_ONE_WEEK, 14: awslogs.RetentionDays_TWO_WEEKS, 30: awslogs.RetentionDays_ONE_MONTH,
	60: awslogs.RetentionDays_TWO_MONTHS, 90: awslogs.RetentionDays_THREE_MONTHS, 180: awslogs.RetentionDays_SIX_MONTHS,
	365: awslogs.RetentionDays_ONE_YEAR, 731: awslogs.RetentionDays_TWO_YEARS, 1827: awslogs.RetentionDays_FIVE_YEARS,
	3653: awslogs.RetentionDays_TEN_YEARS,
}

func retention(value any) (awslogs.RetentionDays, error) {
	days, err := strconv.Atoi(fmt.Sprint(value))
	if err != nil || retentions[days] == "" {
		return "", fmt.Errorf("use a number of days from %v", slices.Sorted(maps.Keys(retentions)))
	}
	return retentions[days], nil
}
