package keys

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// NewLocal returns a signer for a key in memory. Its methods fail unless the key
// is on P-256.
func NewLocal(private *ecdsa.PrivateKey) Signer {
	key, err := NewKey(&private.PublicKey)
	return &local{private: private, key: key, err: err}
}

type local struct {
	private *ecdsa.PrivateKey
	key     Key
	err     error
}

func (l *local) Public(context.Context) (Key, error) { return l.key, l.err }

func (l *local) Sign(_ context.Context, digest [32]byte) ([]byte, error) {
	if l.err != nil {
		return nil, l.err
	}
	der, err := ecdsa.SignASN1(rand.Reader, l.private, digest[:])
	if err != nil {
		return nil, err
	}
	return SignatureFromDER(der)
}

// OpenLocal returns a signer for the PKCS #8 PEM file at path. On first use it
// makes the file and its folder, for their owner alone. Processes that race to
// do so all get the same key.
func OpenLocal(path string) (Signer, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		if err = createKeyFile(path); err == nil || errors.Is(err, fs.ErrExist) {
			data, err = os.ReadFile(path)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("open the signing key: %w", err)
	}
	if block, _ := pem.Decode(data); block != nil {
		parsed, err := x509.ParsePKCS8PrivateKey(block.Bytes)
		if private, ok := parsed.(*ecdsa.PrivateKey); err == nil && ok && private.Curve == elliptic.P256() {
			return NewLocal(private), nil
		}
	}
	return nil, fmt.Errorf("%s is not a P-256 private key in PKCS #8 PEM; delete it to get a new key", path)
}

// createKeyFile links a finished file into place: nobody sees half a key, and a
// link, unlike a rename, never replaces the key of a process that came first.
func createKeyFile(path string) error {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	der, err := x509.MarshalPKCS8PrivateKey(private)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".key-*")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(file.Name()) }()
	if err := errors.Join(pem.Encode(file, &pem.Block{Type: "PRIVATE KEY", Bytes: der}), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Link(file.Name(), path)
}
