package awsclient

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	ebtypes "github.com/aws/aws-sdk-go-v2/service/eventbridge/types"

	"github.com/fairlead/fairlead/events"
)

// eventsPerCall is PutEvents' limit.
const eventsPerCall = 10

// Publish puts events on the default bus. It stops at the first call that is not taken whole, and returns what is left.
func (c *Client) Publish(ctx context.Context, all []events.Published) (unsent []events.Published, err error) {
	for len(all) > 0 && err == nil {
		batch := all[:min(len(all), eventsPerCall)]
		out, callErr := c.eventbridge.PutEvents(ctx, &eventbridge.PutEventsInput{Entries: convert(batch, eventEntry)})
		if callErr != nil {
			return all, callErr
		}
		// A call succeeds even if some of its entries fail.
		for i, result := range out.Entries {
			if result.ErrorCode != nil {
				unsent, err = append(unsent, batch[i]), fmt.Errorf("PutEvents: %s: %s", *result.ErrorCode, aws.ToString(result.ErrorMessage))
			}
		}
		all = all[len(batch):]
	}
	return append(unsent, all...), err
}

func eventEntry(e events.Published) ebtypes.PutEventsRequestEntry {
	var detail strings.Builder
	encoder := json.NewEncoder(&detail)
	encoder.SetEscapeHTML(false) // people read the summary as it is encoded
	_ = encoder.Encode(e.Detail) // plain data can't fail
	return ebtypes.PutEventsRequestEntry{Source: new(events.Source), DetailType: new(string(e.Type)), Time: &e.Time, Detail: new(detail.String())}
}
