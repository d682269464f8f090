// Command jwks is the Lambda function that publishes the keys that sign cards.
package main

import "github.com/a2agate/a2agate/shared/app/jwksfn"

func main() { jwksfn.Main() }
