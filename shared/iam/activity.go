package iam

import (
	"fmt"

	"github.com/a2agate/a2agate/shared/iam/iamapi"
	"github.com/a2agate/a2agate/shared/identity"
)

func activityPartition(person string) string { return "run#activity#" + personRef(person) }

func (x *request) listActivity(iamapi.None) (page iamapi.Page[iamapi.Activity], err error) {
	if err := x.need(identity.Person); err != nil {
		return page, err
	}
	after, err := x.after()
	if err != nil {
		return page, err
	}
	records, err := query[iamapi.Activity](x.reading, activityPartition(x.caller.Subject), after, pageSize)
	if err != nil {
		return page, fmt.Errorf("listing activity: %w", err)
	}
	for _, found := range records {
		page.Items = append(page.Items, found.v)
	}
	if len(records) == pageSize {
		page.Next = records[pageSize-1].item.Sort
	}
	return page, nil
}
