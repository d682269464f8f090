package main

import (
	"context"
	"encoding/json"
	"errors"
	"strconv"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2asrv/taskstore"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
)

// A store keeps each task whole in one item under its owner, and writes it on
// condition of its version. It has no index, so it pays for none.
type store struct {
	client *dynamodb.Client
	table  string
	owner  taskstore.Authenticator
}

type attributes = map[string]types.AttributeValue

func number(n int64) types.AttributeValue {
	return &types.AttributeValueMemberN{Value: strconv.FormatInt(n, 10)}
}

func (s *store) key(ctx context.Context, id a2a.TaskID) (attributes, error) {
	owner, err := s.owner(ctx)
	return attributes{"pk": &types.AttributeValueMemberS{Value: owner}, "sk": &types.AttributeValueMemberS{Value: string(id)}}, err
}

func (s *store) Create(ctx context.Context, task *a2a.Task) (taskstore.TaskVersion, error) {
	return s.put(ctx, task, 0, taskstore.ErrTaskAlreadyExists)
}

func (s *store) Update(ctx context.Context, update *taskstore.UpdateRequest) (taskstore.TaskVersion, error) {
	return s.put(ctx, update.Task, update.PrevVersion, taskstore.ErrConcurrentModification)
}

func (s *store) put(ctx context.Context, task *a2a.Task, old taskstore.TaskVersion, conflict error) (taskstore.TaskVersion, error) {
	item, err := s.key(ctx, task.ID)
	if err != nil {
		return 0, err
	}
	data, err := json.Marshal(task)
	if err != nil {
		return 0, err
	}
	item["data"], item["ver"] = &types.AttributeValueMemberB{Value: data}, number(int64(old)+1)
	item["ttl"] = number(time.Now().Add(7 * 24 * time.Hour).Unix())
	in := &dynamodb.PutItemInput{TableName: &s.table, Item: item, ConditionExpression: new("attribute_not_exists(ver)")}
	if old != 0 {
		in.ConditionExpression, in.ExpressionAttributeValues = new("ver = :old"), attributes{":old": number(int64(old))}
	}
	_, err = s.client.PutItem(ctx, in)
	if _, failed := errors.AsType[*types.ConditionalCheckFailedException](err); failed {
		return 0, conflict
	}
	return old + 1, err
}

func (s *store) Get(ctx context.Context, id a2a.TaskID) (*taskstore.StoredTask, error) {
	key, err := s.key(ctx, id)
	if err != nil {
		return nil, err
	}
	out, err := s.client.GetItem(ctx, &dynamodb.GetItemInput{TableName: &s.table, Key: key, ConsistentRead: new(true)})
	if err != nil {
		return nil, err
	}
	if out.Item == nil {
		return nil, a2a.ErrTaskNotFound
	}
	version, err := strconv.ParseInt(out.Item["ver"].(*types.AttributeValueMemberN).Value, 10, 64)
	stored := &taskstore.StoredTask{Version: taskstore.TaskVersion(version), User: key["pk"].(*types.AttributeValueMemberS).Value}
	return stored, errors.Join(err, json.Unmarshal(out.Item["data"].(*types.AttributeValueMemberB).Value, &stored.Task))
}

func (s *store) List(context.Context, *a2a.ListTasksRequest) (*a2a.ListTasksResponse, error) {
	return nil, a2a.ErrUnsupportedOperation
}
