package dirblob

import (
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"

	"github.com/a2agate/a2agate/shared/platform/blob"
)

// A place is where a blob lies: a stretch of a file.
type place struct {
	expires        int64
	file           uint64
	offset, length int64
	sum            uint32
}

const placeFormat = "%d-%x-%d-%d-%x"

func (p place) String() string {
	return fmt.Sprintf(placeFormat, p.expires, p.file, p.offset, p.length, p.sum)
}

func (p place) fileName() string { return fmt.Sprintf("%d-%x%s", p.expires, p.file, suffix) }

// checksum covers the name, so that a damaged place cannot lead to another's blob.
func checksum(key blob.Key, data []byte) uint32 {
	return crc32.Update(crc32.ChecksumIEEE([]byte(key.Name)), crc32.IEEETable, data)
}

func read(dir string, key blob.Key, at string) ([]byte, error) {
	var p place
	if _, err := fmt.Sscanf(at, placeFormat, &p.expires, &p.file, &p.offset, &p.length, &p.sum); err != nil {
		return nil, fmt.Errorf("blob: the place of %s is damaged: %w", key.Name, err)
	}
	file, err := os.Open(filepath.Join(dir, p.fileName()))
	if err != nil {
		return nil, fmt.Errorf("blob: %w", err)
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, fmt.Errorf("blob: %w", err)
	}
	if p.offset < 0 || p.length < 0 || p.length > info.Size()-p.offset {
		return nil, fmt.Errorf("blob: %s is too short to hold %s", file.Name(), key.Name)
	}
	data := make([]byte, p.length)
	if _, err := file.ReadAt(data, p.offset); err != nil {
		return nil, fmt.Errorf("blob: %w", err)
	}
	if checksum(key, data) != p.sum {
		return nil, fmt.Errorf("blob: %s is damaged where it should hold %s", file.Name(), key.Name)
	}
	return data, nil
}
