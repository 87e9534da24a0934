// Package logs reads the functions' log from CloudWatch Logs. It is apart from package cloud so that no function links that client.
package logs

import (
	"context"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
)

// Client reads log groups.
type Client struct{ api *cloudwatchlogs.Client }

// New makes a client.
func New(cfg aws.Config) *Client { return &Client{cloudwatchlogs.NewFromConfig(cfg)} }

// OfCluster returns a group's lines about a cluster. After a failure it returns those that it had read.
func (c *Client) OfCluster(ctx context.Context, group, cluster string, since time.Time) (lines []string, err error) {
	input := &cloudwatchlogs.FilterLogEventsInput{
		LogGroupName: &group, StartTime: new(max(0, since.UnixMilli())),
		FilterPattern: new(fmt.Sprintf("{ $.cluster = %q }", cluster)), // a cluster's name has no quote or wildcard
	}
	for pages := cloudwatchlogs.NewFilterLogEventsPaginator(c.api, input); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return lines, err
		}
		for _, event := range page.Events {
			lines = append(lines, aws.ToString(event.Message))
		}
	}
	return lines, nil
}
