// Command gopeer is the benchmark's agent, made with a2a-go. It echoes a message
// as an artifact, or counts as the sample's text/count does.
//
// It serves LISTEN from memory, or under Lambda keeps its tasks in DynamoDB.
// Without PUBLIC_KEY it checks no token, as an upstream behind a gate does not.
// With PROTOCOL=0.3 it speaks that version.
package main

import (
	"context"
	"iter"
	"log"
	"log/slog"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2acompat/a2av0"
	"github.com/a2aproject/a2a-go/v2/a2asrv"
	"github.com/a2aproject/a2a-go/v2/a2asrv/taskstore"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/golang-jwt/jwt/v5"

	"github.com/a2agate/a2agate/shared/platform/lambdahttp"
)

func main() {
	owner := a2asrv.NewTaskStoreAuthenticator()
	if address := os.Getenv("LISTEN"); address != "" {
		log.Fatal(http.ListenAndServe(address, handler(taskstore.NewInMemory(&taskstore.InMemoryStoreConfig{Authenticator: owner}))))
	}
	aws, err := config.LoadDefaultConfig(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	tasks := &store{client: dynamodb.NewFromConfig(aws), table: os.Getenv("TABLE_NAME"), owner: owner}
	lambdahttp.Start(handler(tasks), true)
}

func handler(tasks taskstore.Store) http.Handler {
	options := []a2asrv.RequestHandlerOption{a2asrv.WithTaskStore(tasks), a2asrv.WithLogger(slog.New(slog.DiscardHandler))}
	if pem := os.Getenv("PUBLIC_KEY"); pem != "" {
		key, err := jwt.ParseECPublicKeyFromPEM([]byte(pem))
		if err != nil {
			log.Fatal(err)
		}
		options = append(options, a2asrv.WithCallInterceptors(&authenticator{
			key: func(*jwt.Token) (any, error) { return key, nil },
			parser: jwt.NewParser(jwt.WithValidMethods([]string{"ES256"}), jwt.WithExpirationRequired(),
				jwt.WithIssuer(os.Getenv("ISSUER")), jwt.WithAudience(os.Getenv("AUDIENCE"))),
		}))
	}
	agent := a2asrv.NewHandler(a2asrv.AgentExecutorFunc(execute), options...)
	if os.Getenv("PROTOCOL") == "0.3" {
		return a2av0.NewJSONRPCHandler(agent)
	}
	return a2asrv.NewJSONRPCHandler(agent)
}

type authenticator struct {
	a2asrv.PassthroughCallInterceptor
	parser *jwt.Parser
	key    jwt.Keyfunc
}

func (a *authenticator) Before(ctx context.Context, call *a2asrv.CallContext, _ *a2asrv.Request) (context.Context, any, error) {
	values, _ := call.ServiceParams().Get("Authorization")
	if len(values) != 1 {
		return ctx, nil, a2a.ErrUnauthenticated
	}
	var claims jwt.RegisteredClaims
	if _, err := a.parser.ParseWithClaims(strings.TrimPrefix(values[0], "Bearer "), &claims, a.key); err != nil {
		return ctx, nil, a2a.ErrUnauthenticated
	}
	call.User = a2asrv.NewAuthenticatedUser(claims.Subject, nil)
	return ctx, nil, nil
}

func execute(_ context.Context, c *a2asrv.ExecutorContext) iter.Seq2[a2a.Event, error] {
	return func(yield func(a2a.Event, error) bool) {
		if !yield(a2a.NewSubmittedTask(c, c.Message), nil) {
			return
		}
		for event := range artifacts(c) {
			if !yield(event, nil) {
				return
			}
		}
		yield(a2a.NewStatusUpdateEvent(c, a2a.TaskStateCompleted, nil), nil)
	}
}

// artifacts yields the echo or the count. With the parameter stamp, a chunk is
// the time at which it was made.
func artifacts(c *a2asrv.ExecutorContext) iter.Seq[a2a.Event] {
	return func(yield func(a2a.Event) bool) {
		data, _ := c.Message.Parts[0].Data().(map[string]any)
		if data["skill"] != "text/count" {
			yield(a2a.NewArtifactEvent(c, c.Message.Parts...))
			return
		}
		params, _ := data["params"].(map[string]any)
		to, _ := params["to"].(float64)
		delay, _ := params["delayMs"].(float64)
		id := a2a.NewArtifactID()
		for n := 1; n <= int(to); n++ {
			time.Sleep(time.Duration(delay) * time.Millisecond)
			text := strconv.Itoa(n)
			if params["stamp"] == true {
				text = strconv.FormatInt(time.Now().UnixNano(), 10)
			}
			event := a2a.NewArtifactUpdateEvent(c, id, a2a.NewTextPart(text))
			event.Append, event.LastChunk = n > 1, n == int(to)
			if !yield(event) {
				return
			}
		}
	}
}
