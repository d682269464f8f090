// Package dynamotest gives tests a dynamotable that talks, through the real SDK
// client, to a stand-in for DynamoDB on loopback.
//
// The stand-in is minidyn. It has no 1 MB pages, and it ends a query early if
// the last item of a page is deleted before the next page is fetched.
package dynamotest

import (
	"net/http"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/truora/minidyn/server"

	"github.com/a2agate/a2agate/shared/platform/internal/awstest"
	"github.com/a2agate/a2agate/shared/platform/table/dynamotable"
)

// New returns an empty table that lasts until the test ends. Each of wrap is put
// around the server, to watch requests or to inject faults.
func New(tb testing.TB, now func() time.Time, wrap ...func(http.Handler) http.Handler) *dynamotable.Table {
	tb.Helper()
	const name = "a2agate"
	var handler http.Handler = server.NewServer()
	in := &dynamodb.CreateTableInput{
		TableName:   new(name),
		BillingMode: types.BillingModePayPerRequest,
		KeySchema:   keySchema("pk", "sk"),
		GlobalSecondaryIndexes: []types.GlobalSecondaryIndex{{
			IndexName:  new(dynamotable.IndexName),
			KeySchema:  keySchema("ipk", "isk"),
			Projection: &types.Projection{ProjectionType: types.ProjectionTypeInclude, NonKeyAttributes: []string{"sum", "fmt", "ttl"}},
		}},
	}
	for _, key := range []string{"pk", "sk", "ipk", "isk"} {
		in.AttributeDefinitions = append(in.AttributeDefinitions, types.AttributeDefinition{AttributeName: &key, AttributeType: types.ScalarAttributeTypeS})
	}
	if _, err := dynamodb.NewFromConfig(awstest.Serve(tb, handler)).CreateTable(tb.Context(), in); err != nil {
		tb.Fatal(err)
	}
	for _, w := range wrap {
		handler = w(handler)
	}
	return dynamotable.New(dynamodb.NewFromConfig(awstest.Serve(tb, handler)), name, now)
}

func keySchema(partition, sort string) []types.KeySchemaElement {
	return []types.KeySchemaElement{
		{AttributeName: &partition, KeyType: types.KeyTypeHash},
		{AttributeName: &sort, KeyType: types.KeyTypeRange},
	}
}
