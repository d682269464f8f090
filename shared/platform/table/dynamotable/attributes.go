package dynamotable

import (
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/a2agate/a2agate/shared/platform/table"
)

const (
	attrPartition      = "pk"
	attrSort           = "sk"
	attrVersion        = "ver"
	attrFormat         = "fmt"
	attrExpires        = "ttl"
	attrData           = "data"
	attrIndexPartition = "ipk"
	attrIndexSort      = "isk"
	attrSummary        = "sum"
	attrCount          = "n"
)

type attributes = map[string]types.AttributeValue

func text(s string) types.AttributeValue { return &types.AttributeValueMemberS{Value: s} }

func number(n int64) types.AttributeValue {
	return &types.AttributeValueMemberN{Value: strconv.FormatInt(n, 10)}
}

func encodeKey(key table.Key) attributes {
	return attributes{attrPartition: text(key.Partition), attrSort: text(key.Sort)}
}

func encode(item table.Item) attributes {
	stored := encodeKey(item.Key)
	stored[attrVersion], stored[attrFormat] = number(int64(item.Version)), number(int64(item.Format))
	if !item.Expires.IsZero() {
		stored[attrExpires] = number(item.Expires.Unix())
	}
	if item.Index != (table.Key{}) {
		stored[attrIndexPartition], stored[attrIndexSort] = text(item.Index.Partition), text(item.Index.Sort)
	}
	if len(item.Data) > 0 {
		stored[attrData] = &types.AttributeValueMemberB{Value: item.Data}
	}
	if len(item.Summary) > 0 {
		stored[attrSummary] = &types.AttributeValueMemberB{Value: item.Summary}
	}
	return stored
}

// decode returns [table.ErrNotFound] for nothing, a counter or an expired item.
func (t *Table) decode(stored attributes) (table.Item, error) {
	if stored[attrFormat] == nil {
		return table.Item{}, table.ErrNotFound
	}
	version, versionErr := readNumber(stored, attrVersion)
	format, formatErr := readNumber(stored, attrFormat)
	expires, expiresErr := readNumber(stored, attrExpires)
	if err := errors.Join(versionErr, formatErr, expiresErr); err != nil {
		return table.Item{}, err
	}
	item := table.Item{
		Key:     table.Key{Partition: readText(stored, attrPartition), Sort: readText(stored, attrSort)},
		Index:   table.Key{Partition: readText(stored, attrIndexPartition), Sort: readText(stored, attrIndexSort)},
		Version: table.Version(version),
		Format:  int(format),
		Data:    readBytes(stored, attrData),
		Summary: readBytes(stored, attrSummary),
	}
	if stored[attrExpires] != nil {
		item.Expires = time.Unix(expires, 0).UTC()
	}
	if item.Expired(t.now()) {
		return table.Item{}, table.ErrNotFound
	}
	return item, nil
}

// readNumber returns 0 for an absent attribute.
func readNumber(stored attributes, name string) (int64, error) {
	if stored[name] == nil {
		return 0, nil
	}
	if value, ok := stored[name].(*types.AttributeValueMemberN); ok {
		if n, err := strconv.ParseInt(value.Value, 10, 64); err == nil {
			return n, nil
		}
	}
	return 0, fmt.Errorf("table: the stored attribute %s is not a 64-bit integer", name)
}

func readText(stored attributes, name string) string {
	if value, ok := stored[name].(*types.AttributeValueMemberS); ok {
		return value.Value
	}
	return ""
}

func readBytes(stored attributes, name string) []byte {
	if value, ok := stored[name].(*types.AttributeValueMemberB); ok {
		return value.Value
	}
	return nil
}
