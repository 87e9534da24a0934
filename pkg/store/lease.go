package store

import (
	"context"
	"errors"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
)

// SweepLease lets one sweep run at a time.
const SweepLease Key = "lease"

// CheckLease lets one invocation at a time see a terminating node's first check through.
const CheckLease = SweepLease + "-check"

// ClusterLease lets one pass at a time change a cluster's balancers.
func ClusterLease(cluster string) Key { return SweepLease + Key("#"+cluster) }

// ErrHeld means that someone else has the lease.
var ErrHeld = errors.New("another pass holds the lease")

// Take takes a lease until a time. Its owner may take it again, as a retry after a lost reply does.
func (s *Store) Take(ctx context.Context, key Key, owner string, until time.Time) error {
	it := key.attributes()
	it["format"], it["owner"], it["until"] = number(format), text(owner), number(until.UnixMilli())
	_, err := s.dynamodb.PutItem(ctx, &dynamodb.PutItemInput{
		TableName: aws.String(s.deployment.Table()), Item: it,
		ConditionExpression:       aws.String("attribute_not_exists(#until) OR #until < :now OR #owner = :owner"),
		ExpressionAttributeNames:  map[string]string{"#until": "until", "#owner": "owner"},
		ExpressionAttributeValues: attributes{":now": number(time.Now().UnixMilli()), ":owner": text(owner)},
	})
	if conditionFailed(err) {
		return ErrHeld
	}
	return err
}

// Give gives a lease back, unless it has passed to someone else.
func (s *Store) Give(ctx context.Context, key Key, owner string) error {
	_, err := s.dynamodb.DeleteItem(ctx, &dynamodb.DeleteItemInput{
		TableName: aws.String(s.deployment.Table()), Key: key.attributes(), ConditionExpression: aws.String("#owner = :owner"),
		ExpressionAttributeNames: map[string]string{"#owner": "owner"}, ExpressionAttributeValues: attributes{":owner": text(owner)},
	})
	if conditionFailed(err) {
		return nil
	}
	return err
}
