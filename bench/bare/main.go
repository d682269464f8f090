// Command bare is the floor for a cold start: an aws-lambda-go handler that makes
// the calls of the rpc function's first send, and returns its request.
package main

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"io"
	"log"
	"net/http"
	"os"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-lambda-go/lambda"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"golang.org/x/sync/errgroup"
)

func main() {
	aws, err := config.LoadDefaultConfig(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	client := dynamodb.NewFromConfig(aws)
	lambda.Start(func(ctx context.Context, event events.APIGatewayProxyRequest) (events.APIGatewayProxyResponse, error) {
		body, err := base64.StdEncoding.DecodeString(event.Body)
		if err == nil {
			err = call(ctx, client, body)
		}
		return events.APIGatewayProxyResponse{StatusCode: http.StatusOK, Body: string(body)}, err
	})
}

func call(ctx context.Context, client *dynamodb.Client, body []byte) error {
	for _, path := range []string{"/.well-known/openid-configuration", "/jwks"} {
		response, err := http.Get(os.Getenv("COGNITO_ISSUER") + path)
		if err != nil {
			return err
		}
		_, err = io.Copy(io.Discard, response.Body)
		response.Body.Close()
		if err != nil {
			return err
		}
	}
	table, partition := os.Getenv("TABLE_NAME"), rand.Text()
	key := func(sort string) map[string]types.AttributeValue {
		return map[string]types.AttributeValue{"pk": &types.AttributeValueMemberS{Value: partition}, "sk": &types.AttributeValueMemberS{Value: sort}}
	}
	put := func() error {
		item := key("task")
		item["data"] = &types.AttributeValueMemberB{Value: body}
		_, err := client.PutItem(ctx, &dynamodb.PutItemInput{TableName: &table, Item: item})
		return err
	}
	var first errgroup.Group
	first.Go(func() error {
		_, err := client.BatchGetItem(ctx, &dynamodb.BatchGetItemInput{RequestItems: map[string]types.KeysAndAttributes{
			table: {Keys: []map[string]types.AttributeValue{key("agent"), key("person")}, ConsistentRead: new(true)},
		}})
		return err
	})
	first.Go(put)
	if err := first.Wait(); err != nil {
		return err
	}
	return put()
}
