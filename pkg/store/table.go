package store

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	ddbtypes "github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/fairlead/fairlead/pkg/names"
)

const (
	// format is the version of the items' layout, which each item carries. With packedFormat, its body is compressed.
	format, packedFormat = 1, 2
	// maxPlainBody keeps an item well within DynamoDB's 400 KB, which the status of many nodes on many ports would pass.
	maxPlainBody = 100 << 10
)

// Key names an item.
type Key string

// StatusKey is a cluster's status.
func StatusKey(cluster string) Key { return Key("status#" + cluster) }

// HoldsKey is the clocks of a cluster's balancers.
func HoldsKey(cluster string) Key { return Key("holds#" + cluster) }

// NodesKey is the records of a cluster's nodes.
func NodesKey(cluster string) Key { return Key(names.NodesPrefix + cluster) }

// FunctionKey is an item that only one function, and reconcile, may write.
func FunctionKey(function, name string) Key { return Key(names.FunctionPrefix(function) + name) }

// Cluster is the cluster whose status, holds or node records the item holds, if it holds any.
func (k Key) Cluster() string {
	if strings.HasPrefix(string(k), string(SweepLease)) {
		return ""
	}
	return string(k[strings.LastIndexByte(string(k), '#')+1:])
}

type attributes = map[string]ddbtypes.AttributeValue

// Item is one version of an item. Its zero is an item that does not exist.
type Item struct {
	body string
	// serial rises with each write, so that a condition can refuse one that is out of date.
	serial int64
}

// Items are the items that a read found.
type Items map[Key]Item

func (items Items) add(found []attributes) {
	for _, a := range found {
		it := Item{serial: numberIn(a, "serial")}
		switch numberIn(a, "format") {
		case format:
			it.body = textIn(a, "body")
		case packedFormat:
			it.body, _ = unpack(textIn(a, "body")) // see Decode
		}
		items[Key(textIn(a, names.TableKey))] = it
	}
}

// Decode returns an item's value. One that is missing or unreadable is zero: all that the table holds may be lost.
func Decode[T any](items Items, key Key) (value T) {
	if json.Unmarshal([]byte(items[key].body), &value) != nil {
		var zero T
		return zero
	}
	return value
}

// Read returns those of the items that exist.
func (s *Store) Read(ctx context.Context, keys ...Key) (Items, error) {
	items, table := Items{}, s.deployment.Table()
	for batch := range slices.Chunk(slices.Compact(slices.Sorted(slices.Values(keys))), 100) { // a repeated key fails a batch
		wanted := ddbtypes.KeysAndAttributes{ConsistentRead: aws.Bool(true)}
		for _, key := range batch {
			wanted.Keys = append(wanted.Keys, key.attributes())
		}
		parts := dynamodb.NewBatchGetItemPaginator(s.dynamodb, &dynamodb.BatchGetItemInput{RequestItems: map[string]ddbtypes.KeysAndAttributes{table: wanted}})
		for pause := time.Duration(0); parts.HasMorePages(); pause = min(2*pause+50*time.Millisecond, time.Second) {
			time.Sleep(pause) // DynamoDB may answer only a part, and asks that the rest wait a moment
			out, err := parts.NextPage(ctx)
			if err != nil {
				return nil, err
			}
			items.add(out.Responses[table])
		}
	}
	return items, nil
}

// Scan returns every item.
func (s *Store) Scan(ctx context.Context) (Items, error) {
	items := Items{}
	input := &dynamodb.ScanInput{TableName: aws.String(s.deployment.Table()), ConsistentRead: aws.Bool(true)}
	for pages := dynamodb.NewScanPaginator(s.dynamodb, input); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		items.add(page.Items)
	}
	return items, nil
}

// ErrOutdated is a write that lost to a later one.
var ErrOutdated = errors.New("a later write is already stored")

// Save stores a value that was true as of a time, unless one from a later time is stored.
func Save[T any](ctx context.Context, s *Store, key Key, value T, asOf time.Time) error {
	body, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return s.put(ctx, key, Item{string(body), asOf.UnixNano()}, "attribute_not_exists(#serial) OR #serial <= :serial", asOf.UnixNano())
}

// Swap stores a value in place of the item that was read, and returns the new item. It fails with ErrOutdated if
// someone has changed the item since. A value that is the same as the one read is not written.
func Swap[T any](ctx context.Context, s *Store, key Key, read Item, value T) (Item, error) {
	body, err := json.Marshal(value)
	if err != nil || string(body) == read.body {
		return read, err
	}
	next := Item{string(body), read.serial + 1}
	return next, s.put(ctx, key, next, "attribute_not_exists(#serial) OR #serial = :serial", read.serial)
}

func (s *Store) put(ctx context.Context, key Key, item Item, condition string, compared int64) error {
	it := key.attributes()
	it["format"], it["serial"], it["body"] = number(format), number(item.serial), text(item.body)
	if len(item.body) > maxPlainBody {
		it["format"], it["body"] = number(packedFormat), text(pack(item.body))
	}
	_, err := s.dynamodb.PutItem(ctx, &dynamodb.PutItemInput{
		TableName: aws.String(s.deployment.Table()), Item: it, ConditionExpression: &condition,
		ExpressionAttributeNames: map[string]string{"#serial": "serial"}, ExpressionAttributeValues: attributes{":serial": number(compared)},
	})
	if conditionFailed(err) {
		return ErrOutdated
	}
	return err
}

// Delete removes an item.
func (s *Store) Delete(ctx context.Context, key Key) error {
	_, err := s.dynamodb.DeleteItem(ctx, &dynamodb.DeleteItemInput{TableName: aws.String(s.deployment.Table()), Key: key.attributes()})
	return err
}

func conditionFailed(err error) bool {
	_, is := errors.AsType[*ddbtypes.ConditionalCheckFailedException](err)
	return is
}

func (k Key) attributes() attributes { return attributes{names.TableKey: text(string(k))} }

func text(s string) ddbtypes.AttributeValue { return &ddbtypes.AttributeValueMemberS{Value: s} }

func number(n int64) ddbtypes.AttributeValue {
	return &ddbtypes.AttributeValueMemberN{Value: strconv.FormatInt(n, 10)}
}

func textIn(a attributes, name string) string {
	if s, ok := a[name].(*ddbtypes.AttributeValueMemberS); ok {
		return s.Value
	}
	return ""
}

func numberIn(a attributes, name string) (value int64) {
	if n, ok := a[name].(*ddbtypes.AttributeValueMemberN); ok {
		value, _ = strconv.ParseInt(n.Value, 10, 64) // a number that we did not write counts as none
	}
	return value
}
