//go:build integration

package docs_test

import "testing"

func TestLocalCommandsThatNeedCurlWork(t *testing.T) {
	t.Parallel()
	walkPages(t, true)
}
