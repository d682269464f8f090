// Package tables gives a function the table.
package tables

import (
	"os"
	"path/filepath"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"

	"github.com/a2agate/a2agate/shared/app/function"
	"github.com/a2agate/a2agate/shared/platform/table/bolttable"
	"github.com/a2agate/a2agate/shared/platform/table/dynamotable"
)

// Add puts the table on env's platform.
func Add(env *function.Env) (err error) {
	p := &env.Platform
	if env.LocalDir != "" {
		p.Table, err = bolttable.Open(filepath.Join(env.LocalDir, "table.db"), p.Now)
		return err
	}
	p.Table = dynamotable.New(dynamodb.NewFromConfig(env.AWS), os.Getenv("TABLE_NAME"), p.Now)
	return nil
}
