package cli

import (
	"context"
	"crypto/sha256"
	"encoding/json/v2"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/oauth2"

	"github.com/a2agate/a2agate/shared/config"
	"github.com/a2agate/a2agate/shared/iam/iamapi"
)

// A login is a person's sign-in to one stack, kept in a file of its own.
type login struct {
	URL          string       `json:"url"`
	Settings     iamapi.Login `json:"settings"`
	AccessToken  string       `json:"accessToken"`
	RefreshToken string       `json:"refreshToken,omitempty"`
	ExpiresAt    time.Time    `json:"expiresAt,omitzero"`
	SignedInAt   time.Time    `json:"signedInAt"`
}

func loginFolder() (string, error) {
	dir, err := os.UserConfigDir()
	return filepath.Join(dir, "a2agate", "logins"), err
}

func (l *login) path() (string, error) {
	dir, err := loginFolder()
	return filepath.Join(dir, fmt.Sprintf("%x.json", sha256.Sum256([]byte(l.URL)))), err
}

// findLogin returns the sign-in to the stack at address or to the stack of the
// agent there, or with no address the latest. It returns nil if there is none.
func findLogin(address string) (found *login, err error) {
	if address != "" {
		base, err := parseBase(address)
		if err != nil {
			return nil, err
		}
		address = base.String()
	}
	dir, err := loginFolder()
	if err != nil {
		return nil, nil // with no home folder, nobody has signed in
	}
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".json" {
			continue
		}
		saved, path := new(login), filepath.Join(dir, entry.Name())
		if text, err := os.ReadFile(path); err != nil {
			return nil, err
		} else if json.Unmarshal(text, saved) != nil {
			return nil, fmt.Errorf("%s is damaged; delete it, and sign in again", path)
		}
		// Stacks may share a host, so a path below the stack's is not enough.
		rest, below := strings.CutPrefix(address, saved.URL)
		id, agent := strings.CutPrefix(rest, "/agents/")
		matches := address == "" || below && (rest == "" || agent && config.ValidAgentID(id))
		if matches && (found == nil || saved.SignedInAt.After(found.SignedInAt)) {
			found = saved
		}
	}
	return found, nil
}

// save keeps a new token. The file is its owner's alone, and is replaced whole.
func (l *login) save(token *oauth2.Token) error {
	l.AccessToken, l.RefreshToken, l.ExpiresAt = token.AccessToken, token.RefreshToken, token.Expiry
	path, err := l.path()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), "new")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if err := errors.Join(json.MarshalWrite(file, l), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

func (l *login) oauth(ctx context.Context) (context.Context, *oauth2.Config) {
	return context.WithValue(ctx, oauth2.HTTPClient, iamapi.NewClient(l.URL, "").HTTP), &oauth2.Config{
		ClientID: l.Settings.ClientID, Scopes: l.Settings.Scopes,
		Endpoint: oauth2.Endpoint{AuthURL: l.Settings.AuthorizationURL, TokenURL: l.Settings.TokenURL, AuthStyle: oauth2.AuthStyleInParams},
	}
}

// accessToken refreshes the token first if it ends within a minute.
func (l *login) accessToken(ctx context.Context) (string, error) {
	left := time.Until(l.ExpiresAt)
	if l.ExpiresAt.IsZero() || left > time.Minute || left > 0 && l.RefreshToken == "" {
		return l.AccessToken, nil
	}
	ctx, client := l.oauth(ctx)
	token, err := client.TokenSource(ctx, &oauth2.Token{RefreshToken: l.RefreshToken}).Token()
	if _, unreached := errors.AsType[*url.Error](err); unreached {
		return "", err
	} else if err != nil {
		return "", exitf(exitSignIn, "your sign-in has ended; run `a2agate login %s`", l.URL)
	}
	return token.AccessToken, l.save(token)
}
