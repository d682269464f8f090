// Package dynamotable is a [table.Table] in DynamoDB.
//
// The table has the string keys pk and sk, and ttl as its time-to-live attribute.
// Its one global secondary index, listing, has the string keys ipk and isk, and
// includes sum, fmt and ttl. The calls made are GetItem, BatchGetItem, PutItem,
// DeleteItem, UpdateItem and Query.
package dynamotable

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/a2agate/a2agate/shared/platform/table"
)

// IndexName is the name of the table's index.
const IndexName = "listing"

// A Table is one DynamoDB table.
type Table struct {
	client *dynamodb.Client
	name   *string
	now    func() time.Time
}

// New returns the table called name. It makes no call.
func New(client *dynamodb.Client, name string, now func() time.Time) *Table {
	return &Table{client: client, name: &name, now: now}
}

// Get implements [table.Table].
func (t *Table) Get(ctx context.Context, key table.Key) (table.Item, error) {
	if err := key.Check(); err != nil {
		return table.Item{}, err
	}
	out, err := t.client.GetItem(ctx, &dynamodb.GetItemInput{TableName: t.name, Key: encodeKey(key), ConsistentRead: new(true)})
	if err != nil {
		return table.Item{}, fmt.Errorf("table: %w", err)
	}
	return t.decode(out.Item)
}

// GetAll implements [table.Table].
func (t *Table) GetAll(ctx context.Context, keys []table.Key) (items []table.Item, err error) {
	if err := table.CheckKeys(keys); err != nil {
		return nil, err
	}
	var wanted []attributes
	for _, key := range keys {
		wanted = append(wanted, encodeKey(key))
	}
	// A throttled batch succeeds in part. Taking the rest for absent would fail open.
	for pause := 20 * time.Millisecond; len(wanted) > 0; pause *= 2 {
		out, err := t.client.BatchGetItem(ctx, &dynamodb.BatchGetItemInput{
			RequestItems: map[string]types.KeysAndAttributes{*t.name: {Keys: wanted, ConsistentRead: new(true)}},
		})
		if err != nil {
			return nil, fmt.Errorf("table: %w", err)
		}
		for _, stored := range out.Responses[*t.name] {
			if item, err := t.decode(stored); err == nil {
				items = append(items, item)
			} else if !errors.Is(err, table.ErrNotFound) {
				return nil, err
			}
		}
		if wanted = out.UnprocessedKeys[*t.name].Keys; len(wanted) > 0 {
			if pause > time.Second/2 {
				return nil, errors.New("table: some keys stayed unprocessed")
			}
			time.Sleep(pause)
		}
	}
	return items, nil
}

// Put implements [table.Table].
func (t *Table) Put(ctx context.Context, item table.Item) (table.Version, error) {
	if err := item.Check(); err != nil {
		return table.Absent, err
	}
	in := &dynamodb.PutItemInput{TableName: t.name}
	version := table.NewVersion()
	if item.Version != table.AnyVersion {
		condition, names, values := t.condition(item.Version)
		// The SDK may repeat a request that was applied.
		values[":new"] = number(int64(version))
		in.ConditionExpression = new("(" + condition + ") OR #ver = :new")
		in.ExpressionAttributeNames, in.ExpressionAttributeValues = names, values
	}
	item.Version = version
	in.Item = encode(item)
	var write attempts
	if _, err := t.client.PutItem(ctx, in, write.watch); err != nil {
		return table.Absent, write.outcome(err)
	}
	return version, nil
}

// Delete implements [table.Table].
func (t *Table) Delete(ctx context.Context, key table.Key, version table.Version) error {
	if err := key.Check(); err != nil {
		return err
	}
	in := &dynamodb.DeleteItemInput{TableName: t.name, Key: encodeKey(key)}
	if version != table.AnyVersion {
		condition, names, values := t.condition(version)
		in.ConditionExpression, in.ExpressionAttributeNames, in.ExpressionAttributeValues = &condition, names, values
	}
	var write attempts
	if _, err := t.client.DeleteItem(ctx, in, write.watch); err != nil {
		return write.outcome(err)
	}
	return nil
}

// Add implements [table.Table]. A request that the SDK repeats may count twice.
func (t *Table) Add(ctx context.Context, key table.Key, delta int64, expires time.Time) (int64, error) {
	if err := key.Check(); err != nil {
		return 0, err
	}
	out, err := t.client.UpdateItem(ctx, &dynamodb.UpdateItemInput{
		TableName:                 t.name,
		Key:                       encodeKey(key),
		UpdateExpression:          new("SET #ttl = :ttl ADD #n :delta"),
		ExpressionAttributeNames:  map[string]string{"#ttl": attrExpires, "#n": attrCount},
		ExpressionAttributeValues: attributes{":ttl": number(expires.Unix()), ":delta": number(delta)},
		ReturnValues:              types.ReturnValueAllNew,
	})
	if err != nil {
		return 0, fmt.Errorf("table: %w", err)
	}
	return readNumber(out.Attributes, attrCount)
}

// condition holds when the item is at version, an expired item being absent.
func (t *Table) condition(version table.Version) (expression string, names map[string]string, values attributes) {
	names = map[string]string{"#ver": attrVersion, "#ttl": attrExpires}
	values = attributes{":now": number(t.now().Unix())}
	if version == table.Absent {
		return "attribute_not_exists(#ver) OR #ttl <= :now", names, values
	}
	values[":old"] = number(int64(version))
	return "#ver = :old AND (" + unexpired + ")", names, values
}

// attempts watches the SDK's retries of one write. If an attempt may have been
// applied, a later failed condition does not prove that nothing was written.
type attempts struct {
	aws.Retryer
	inDoubt bool
}

func (a *attempts) watch(options *dynamodb.Options) { a.Retryer, options.Retryer = options.Retryer, a }

func (a *attempts) RetryDelay(attempt int, err error) (time.Duration, error) {
	if !retry.IsErrorThrottles(retry.DefaultThrottles).IsErrorThrottle(err).Bool() {
		a.inDoubt = true
	}
	return a.Retryer.RetryDelay(attempt, err)
}

func (a *attempts) outcome(err error) error {
	if _, failed := errors.AsType[*types.ConditionalCheckFailedException](err); failed && !a.inDoubt {
		return table.ErrConflict
	}
	return fmt.Errorf("table: the write may or may not have been applied: %w", err)
}
