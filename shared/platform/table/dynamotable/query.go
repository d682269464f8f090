package dynamotable

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/a2agate/a2agate/shared/platform/table"
)

// Query implements [table.Table].
func (t *Table) Query(ctx context.Context, query table.Query) iter.Seq2[table.Item, error] {
	return func(yield func(table.Item, error) bool) {
		if err := query.Check(); err != nil {
			yield(table.Item{}, err)
			return
		}
		if query.Before != "" && query.From >= query.Before {
			return
		}
		for in := t.queryInput(query); ; {
			page, err := t.client.Query(ctx, in)
			if err != nil {
				yield(table.Item{}, fmt.Errorf("table: %w", err))
				return
			}
			for _, stored := range page.Items {
				item, err := t.decode(stored)
				sort := item.Sort
				if query.Index {
					sort = item.Index.Sort
				}
				switch {
				case errors.Is(err, table.ErrNotFound):
					in.Limit = nil // Expired items count towards it, and there may be many more.
				case err == nil && sort == query.Before: // BETWEEN includes its upper bound.
				case !yield(item, err) || err != nil:
					return
				}
			}
			if in.ExclusiveStartKey = page.LastEvaluatedKey; len(in.ExclusiveStartKey) == 0 {
				return
			}
		}
	}
}

// Count implements [table.Table]. DynamoDB reads the items, and charges for them, but sends none.
func (t *Table) Count(ctx context.Context, partition, from string) (count int, _ error) {
	query := table.Query{Partition: partition, From: from, Index: true}
	if err := query.Check(); err != nil {
		return 0, err
	}
	in := t.queryInput(query)
	in.Select, in.FilterExpression = types.SelectCount, new(unexpired)
	in.ExpressionAttributeNames, in.ExpressionAttributeValues[":now"] = map[string]string{"#ttl": attrExpires}, number(t.now().Unix())
	for pages := dynamodb.NewQueryPaginator(t.client, in); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return 0, fmt.Errorf("table: %w", err)
		}
		count += int(page.Count)
	}
	return count, nil
}

const unexpired = "attribute_not_exists(#ttl) OR #ttl > :now"

func (t *Table) queryInput(query table.Query) *dynamodb.QueryInput {
	in := &dynamodb.QueryInput{TableName: t.name, ScanIndexForward: new(!query.Descending), ConsistentRead: new(!query.Index)}
	partition, sort := attrPartition, attrSort
	if query.Index {
		in.IndexName, partition, sort = new(IndexName), attrIndexPartition, attrIndexSort
	}
	condition, values := partition+" = :partition", attributes{":partition": text(query.Partition)}
	limit := query.PageSize
	switch {
	case query.From != "" && query.Before != "":
		condition += " AND " + sort + " BETWEEN :low AND :high"
		values[":low"], values[":high"] = text(query.From), text(query.Before)
		if query.Descending {
			limit++ // The first item may be the upper bound.
		}
	case query.From != "":
		condition += " AND " + sort + " >= :low"
		values[":low"] = text(query.From)
	case query.Before != "":
		condition += " AND " + sort + " < :high"
		values[":high"] = text(query.Before)
	}
	if query.PageSize > 0 && limit > 0 && limit <= math.MaxInt32 {
		in.Limit = new(int32(limit))
	}
	in.KeyConditionExpression, in.ExpressionAttributeValues = &condition, values
	return in
}
