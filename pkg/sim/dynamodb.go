package sim

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	ddbtypes "github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
)

const tableKey = "pk"

type wireItem = map[string]ddbtypes.AttributeValue

// scalar is an attribute of type S or N.
type scalar struct {
	text    string
	numeric bool
}

// item keeps its last version too, for reads that are not consistent.
type item struct {
	key      string
	versions history[map[string]scalar]
}

// Items returns the deployment's table: each item's attributes, by its key.
func (d *Deployment) Items() map[string]map[string]string {
	defer d.w.lock()()
	out := map[string]map[string]string{}
	for _, it := range d.w.tables[d.name].values {
		for name, v := range it.versions.latest() {
			if out[it.key] == nil {
				out[it.key] = map[string]string{}
			}
			out[it.key][name] = v.text
		}
	}
	return out
}

// EmptyTable loses everything in the deployment's table.
func (d *Deployment) EmptyTable() {
	defer d.w.lock()()
	d.w.tables[d.name] = &index[item]{}
	d.w.note("table", d.name, "emptied")
}

func (w *World) serveTables() {
	serve(w, w.getItem)
	serve(w, w.batchGetItem)
	serve(w, w.scan)
	serve(w, func(_ *Call, in *dynamodb.PutItemInput) (*dynamodb.PutItemOutput, error) {
		values, err := scalars(in.Item)
		if err != nil {
			return nil, err
		}
		old, err := w.writeItem(in.TableName, wireItem{tableKey: in.Item[tableKey]}, values,
			condition{in.ConditionExpression, in.ExpressionAttributeNames, in.ExpressionAttributeValues, in.ReturnValuesOnConditionCheckFailure})
		return &dynamodb.PutItemOutput{Attributes: ifAsked(in.ReturnValues, old)}, err
	})
	serve(w, func(_ *Call, in *dynamodb.DeleteItemInput) (*dynamodb.DeleteItemOutput, error) {
		old, err := w.writeItem(in.TableName, in.Key, nil,
			condition{in.ConditionExpression, in.ExpressionAttributeNames, in.ExpressionAttributeValues, in.ReturnValuesOnConditionCheckFailure})
		return &dynamodb.DeleteItemOutput{Attributes: ifAsked(in.ReturnValues, old)}, err
	})
}

// identity is what a call's draws depend on. An item's other attributes may hold a caller's random token.
func identity(input any) any {
	switch in := input.(type) {
	case *dynamodb.PutItemInput:
		return in.Item[tableKey]
	case *dynamodb.DeleteItemInput:
		return in.Key
	}
	return input
}

func ifAsked[S ~string](asked S, old map[string]scalar) wireItem {
	if asked != "ALL_OLD" {
		return nil
	}
	return toWire(old)
}

func scalars(in wireItem) (map[string]scalar, error) {
	out, size := map[string]scalar{}, 0
	for name, attribute := range in {
		switch v := attribute.(type) {
		case *ddbtypes.AttributeValueMemberS:
			out[name] = scalar{text: v.Value}
		case *ddbtypes.AttributeValueMemberN:
			if _, err := strconv.ParseFloat(v.Value, 64); err != nil {
				return nil, rejected(false, "A value provided cannot be converted into a number")
			}
			out[name] = scalar{v.Value, true}
		default:
			return nil, unsimulated("an attribute type other than S and N")
		}
		size += len(name) + len(out[name].text)
	}
	return out, rejected(size <= 400<<10, "Item size has exceeded the maximum allowed size")
}

func toWire(values map[string]scalar) wireItem {
	if values == nil {
		return nil
	}
	out := wireItem{}
	for name, v := range values {
		if out[name] = (&ddbtypes.AttributeValueMemberS{Value: v.text}); v.numeric {
			out[name] = &ddbtypes.AttributeValueMemberN{Value: v.text}
		}
	}
	return out
}

func keyOf(key wireItem) string {
	s, _ := key[tableKey].(*ddbtypes.AttributeValueMemberS)
	return value(s).Value
}

func (w *World) findTable(name *string) (*index[item], error) {
	if table := w.tables[*name]; table != nil {
		return table, nil
	}
	return nil, typed[ddbtypes.ResourceNotFoundException]("Requested resource not found")
}

func (w *World) findItem(name *string, key wireItem) (item, error) {
	table, err := w.findTable(name)
	if err != nil {
		return item{}, err
	}
	k := keyOf(key)
	return item{k, table.get(k).versions}, rejected(len(key) == 1 && k != "" && len(k) <= 2048, "The provided key element does not match the schema")
}

func (it item) read(c *Call, consistent *bool) wireItem {
	if value(consistent) {
		return toWire(it.versions.latest())
	}
	return toWire(it.versions.at(c.AsOf))
}

func (w *World) writeItem(table *string, key wireItem, values map[string]scalar, cond condition) (old map[string]scalar, _ error) {
	it, err := w.findItem(table, key)
	if err = cmp.Or(err, cond.check(it.versions.latest())); err != nil {
		return nil, err
	}
	last := it.versions.last()
	w.tables[*table].put(it.key, item{it.key, history[map[string]scalar]{last, {w.now, values}}})
	return last.value, nil
}

func (w *World) getItem(c *Call, in *dynamodb.GetItemInput) (*dynamodb.GetItemOutput, error) {
	if in.ProjectionExpression != nil {
		return nil, unsimulated("ProjectionExpression")
	}
	it, err := w.findItem(in.TableName, in.Key)
	return &dynamodb.GetItemOutput{Item: it.read(c, in.ConsistentRead)}, err
}

// batchGetItem may leave some keys unprocessed, though never all.
func (w *World) batchGetItem(c *Call, in *dynamodb.BatchGetItemInput) (*dynamodb.BatchGetItemOutput, error) {
	out := &dynamodb.BatchGetItemOutput{Responses: map[string][]wireItem{}, UnprocessedKeys: map[string]ddbtypes.KeysAndAttributes{}}
	for _, table := range slices.Sorted(maps.Keys(in.RequestItems)) {
		request := in.RequestItems[table]
		keys := request.Keys
		if err := cmp.Or(rejected(len(keys) >= 1 && len(keys) <= 100, "A BatchGetItem call takes 1 to 100 keys"),
			rejected(len(distinct(each(keys, keyOf))) == len(keys), "Provided list of item keys contains duplicates")); err != nil {
			return nil, err
		}
		if len(keys) > 1 && w.set.Facts.ShortPages && c.Caller != Operator && c.dice.with("short").under(0.05) {
			n := 1 + c.dice.with("length").below(len(keys)-1)
			keys, request.Keys = keys[:n], slices.Clone(keys[n:])
			out.UnprocessedKeys[table] = request
		}
		for _, key := range slices.Backward(keys) {
			it, err := w.findItem(&table, key)
			if err != nil {
				return nil, err
			}
			if found := it.read(c, request.ConsistentRead); found != nil {
				out.Responses[table] = append(out.Responses[table], found)
			}
		}
	}
	return out, nil
}

// scan ends a page at a megabyte.
func (w *World) scan(c *Call, in *dynamodb.ScanInput) (*dynamodb.ScanOutput, error) {
	table, err := w.findTable(in.TableName)
	if err != nil {
		return nil, err
	}
	if in.FilterExpression != nil || in.ProjectionExpression != nil {
		return nil, unsimulated("a Scan's filter or projection")
	}
	out, size, limit := &dynamodb.ScanOutput{}, 0, int(valueOr(in.Limit, 1<<30))
	if w.set.Facts.ShortPages && c.Caller != Operator && c.dice.with("short").under(0.2) {
		limit = min(limit, 1+c.dice.with("length").below(len(table.keys)+1))
	}
	for _, it := range table.values {
		if it.key <= keyOf(in.ExclusiveStartKey) {
			continue
		}
		found := it.read(c, in.ConsistentRead)
		if found == nil {
			continue
		}
		out.Items, out.Count = append(out.Items, found), out.Count+1
		for name, v := range it.versions.latest() {
			size += len(name) + len(v.text)
		}
		if len(out.Items) >= limit || size >= 1<<20 {
			out.LastEvaluatedKey = wireItem{tableKey: &ddbtypes.AttributeValueMemberS{Value: it.key}}
			break
		}
	}
	return out, nil
}
