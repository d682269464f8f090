// Package s3blob is a [blob.Store] in an S3 bucket.
//
// S3 expires objects only by age. So each object has the tag days, whose value is
// the least of 1, 8, 32 and 366 that covers its life, and the bucket needs a
// lifecycle rule for each value. Writers need s3:PutObject and
// s3:PutObjectTagging. Readers need s3:GetObject, and s3:ListBucket, without
// which S3 reports a missing object as a refusal.
package s3blob

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/a2agate/a2agate/shared/platform/blob"
)

// A Store is one bucket.
type Store struct {
	client *s3.Client
	bucket *string
	now    func() time.Time
}

// New returns the store in bucket. It makes no call.
func New(client *s3.Client, bucket string, now func() time.Time) *Store {
	return &Store{client: client, bucket: &bucket, now: now}
}

// Put implements [blob.Store].
func (s *Store) Put(ctx context.Context, key blob.Key, data []byte) (string, error) {
	now := s.now()
	if err := key.CheckPut(now); err != nil {
		return "", err
	}
	_, err := s.client.PutObject(ctx, &s3.PutObjectInput{
		Bucket:  s.bucket,
		Key:     objectKey(key),
		Body:    bytes.NewReader(data),
		Tagging: new(fmt.Sprintf("days=%d", days(key.Expires.Sub(now)))),
	})
	if err != nil {
		return "", fmt.Errorf("blob: %w", err)
	}
	return "", nil
}

// Get implements [blob.Store].
func (s *Store) Get(ctx context.Context, key blob.Key, _ string) ([]byte, error) {
	if err := key.Check(); err != nil {
		return nil, err
	}
	out, err := s.client.GetObject(ctx, &s3.GetObjectInput{Bucket: s.bucket, Key: objectKey(key)})
	if _, missing := errors.AsType[*types.NoSuchKey](err); missing {
		return nil, blob.ErrNotFound
	}
	if err != nil {
		return nil, fmt.Errorf("blob: %w", err)
	}
	// Reading to the end lets the SDK verify the checksum.
	data := bytes.NewBuffer(make([]byte, 0, max(aws.ToInt64(out.ContentLength), 0)+bytes.MinRead))
	_, err = io.Copy(data, out.Body)
	if err = errors.Join(err, out.Body.Close()); err != nil {
		return nil, fmt.Errorf("blob: read %s: %w", key.Name, err)
	}
	return data.Bytes(), nil
}

func objectKey(key blob.Key) *string { return new(fmt.Sprintf("%s.%d", key.Name, key.Expires.Unix())) }

func days(life time.Duration) int {
	const day = 24 * time.Hour
	for _, class := range []int{1, 8, 32} {
		if life <= time.Duration(class)*day {
			return class
		}
	}
	return int(blob.MaxLife / day)
}
