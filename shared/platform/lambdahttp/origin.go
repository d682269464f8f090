package lambdahttp

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
)

// consoleStage is the stage of API Gateway's test invocations. It has no URL.
const consoleStage = "test-invoke-stage"

// An Origin is the API's base URL. Nothing that an HTTP caller sends affects it.
type Origin struct {
	region string
	url    atomic.Pointer[string]
}

// NewOrigin returns an origin fixed at publicURL. If that is empty, the origin is
// the stage URL of the first event's API, in the region named by AWS_REGION.
func NewOrigin(publicURL string) *Origin {
	o := &Origin{region: os.Getenv("AWS_REGION")}
	if publicURL != "" {
		o.url.Store(new(strings.TrimRight(publicURL, "/")))
	}
	return o
}

// URL returns the base URL, with no trailing slash. It is empty until it is
// known, which is before any handler runs, and then never changes.
func (o *Origin) URL() string {
	if url := o.url.Load(); url != nil {
		return *url
	}
	return ""
}

func (o *Origin) learn(apiID, stage string) error {
	if o == nil || o.URL() != "" {
		return nil
	}
	if !isName(o.region) || !isName(apiID) || !isName(stage) || stage == consoleStage {
		return errors.New("it needs AWS_REGION, and an event with the apiId and stage of a deployed API; otherwise set PublicUrl")
	}
	domain := "amazonaws.com"
	if strings.HasPrefix(o.region, "cn-") {
		domain += ".cn"
	}
	o.url.CompareAndSwap(nil, new(fmt.Sprintf("https://%s.execute-api.%s.%s/%s", apiID, o.region, domain, stage)))
	return nil
}

func isName(s string) bool {
	return s != "" && strings.Trim(s, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_") == ""
}
