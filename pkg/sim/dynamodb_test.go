package sim_test

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	ddbtypes "github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/fairlead/fairlead/pkg/sim"
)

type item = map[string]ddbtypes.AttributeValue

func TestALeaseByConditionalWrite(t *testing.T) {
	story(t, func(a account) {
		d, table := a.deploy(nil), dynamodb.NewFromConfig(a.Config("holder"))
		take := func(condition, now, until string) string {
			return codeOf(table.PutItem(a.t.Context(), &dynamodb.PutItemInput{
				TableName: new("fairlead"), Item: item{"pk": &ddbtypes.AttributeValueMemberS{Value: "lease"}, "expires": &ddbtypes.AttributeValueMemberN{Value: until}},
				ConditionExpression: &condition, ExpressionAttributeValues: item{":now": &ddbtypes.AttributeValueMemberN{Value: now}},
			}))
		}
		const free = "attribute_not_exists(pk) OR expires <= :now"
		is(a, "a free lease", take(free, "1", "10"), "ok")
		is(a, "a held one, compared as numbers", take(free, "9", "20"), "ConditionalCheckFailedException")
		is(a, "an expired one", take(free, "10", "30"), "ok")
		is(a, "stored", d.Items()["lease"]["expires"], "30")
		is(a, "an unused value", take("attribute_exists(pk)", "1", "2"), "ValidationException")
		is(a, "a reserved word", take("until < :now", "1", "2"), "ValidationException")
		d.EmptyTable()
		is(a, "after the table is lost", take(free, "11", "40"), "ok")
		a.Set(func(s *sim.Settings) { s.Faults.TableDown = true })
		is(a, "while it is down", take(free, "50", "60"), "ServiceUnavailable")
	})
}
