package main

import (
	"fmt"
	"math"
)

// List prices in us-east-1, in dollars a million, with no free tier or volume discount.
const (
	priceGateway   = 3.50    // REST API requests
	priceInvoke    = 0.20    // Lambda requests
	priceGBSecond  = 13.3334 // Lambda on arm64
	priceWriteUnit = 0.625   // DynamoDB on demand
	priceReadUnit  = 0.125
	priceQueue     = 0.40 // SQS standard requests
	priceBlobPut   = 5.00 // S3 Standard
	priceBlobGet   = 0.40

	// functionGB is the rpc function's memory in template.yaml.
	functionGB = 1.0
)

// A bill is what one kind of request took, in microseconds, and used.
type bill struct {
	name string
	took series
	usage
}

func (b *bench) cost(bills []bill) {
	table := b.sheet("Dollars for a million requests (simulated)", fmt.Sprintf("From the times and units above, for a function of %v GB on arm64. Prices in us-east-1, for a million: "+
		"REST API requests $%.2f, invocations $%.2f, GB-seconds $%v, write units $%v, read units $%v, SQS requests $%.2f, S3 puts $%.2f and gets $%.2f. "+
		"A queued message is sent, received and deleted, and invokes the worker. Storage, transfer, logs and the worker's own time and reads are left out.",
		functionGB, priceGateway, priceInvoke, priceGBSecond, priceWriteUnit, priceReadUnit, priceQueue, priceBlobPut, priceBlobGet),
		"Request", "API Gateway", "Lambda", "DynamoDB", "SQS and S3", "Total")
	defer table.end()
	for _, u := range bills {
		function := priceInvoke*float64(1+u.queued) + priceGBSecond*functionGB*math.Ceil(u.took.median()/1e3)/1e3
		store := priceWriteUnit*u.writes + priceReadUnit*u.reads
		other := 3*priceQueue*float64(u.queued) + priceBlobPut*float64(u.blobPuts) + priceBlobGet*float64(u.blobGets)
		dollars := func(x float64) string { return fmt.Sprintf("%.2f", x) }
		table.row(u.name, dollars(priceGateway), dollars(function), dollars(store), dollars(other), dollars(priceGateway+function+store+other))
	}
}
