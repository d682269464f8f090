package card

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"net/url"
	"strings"
)

// An object is part of somebody else's card, with its members left raw.
type object map[string]jsontext.Value

// readObject reads an object; absent or null, it is empty. It refuses other
// spellings of the checked members: some SDKs ignore case and others read
// snake_case, so those would carry a signed value that was never checked.
func readObject(raw jsontext.Value, checked ...string) (object, error) {
	o := object{}
	if len(raw) == 0 || raw.Kind() == 'n' {
		return o, nil
	}
	if err := json.Unmarshal(raw, &o); err != nil {
		return nil, fmt.Errorf("expected a JSON object: %w", err)
	}
	for name := range o {
		for _, want := range checked {
			if name != want && strings.EqualFold(strings.ReplaceAll(name, "_", ""), want) {
				return nil, fmt.Errorf("spell the member %+q as %q", name, want)
			}
		}
	}
	return o, nil
}

// objects reads the member name, if present, as a list for [readObject].
func (o object) objects(name string, checked ...string) ([]object, error) {
	var items []jsontext.Value
	if raw, ok := o[name]; ok && json.Unmarshal(raw, &items) != nil {
		return nil, fmt.Errorf("%s must be an array", name)
	}
	all := make([]object, len(items))
	for i, item := range items {
		var err error
		if all[i], err = readObject(item, checked...); err != nil {
			return nil, fmt.Errorf("%s[%d]: %w", name, i, err)
		}
	}
	return all, nil
}

func (o object) text(name string) (string, error) {
	var text string
	if json.Unmarshal(o[name], &text) != nil || text == "" {
		return "", fmt.Errorf("%s must be a string that is not empty", name)
	}
	return text, nil
}

// checkEndpoints requires a card to name an endpoint, and none outside home.
func checkEndpoints(card object, home string) error {
	var endpoints []object
	if _, ok := card["url"]; ok {
		endpoints = append(endpoints, card)
	}
	for _, name := range []string{"additionalInterfaces", "supportedInterfaces"} {
		listed, err := card.objects(name, "url")
		if err != nil {
			return err
		}
		endpoints = append(endpoints, listed...)
	}
	if len(endpoints) == 0 {
		return errors.New("it names no endpoint; give url or supportedInterfaces")
	}
	for _, e := range endpoints {
		address, err := e.text("url")
		if err != nil {
			return err
		}
		at, err := origin(address)
		if err != nil {
			return err
		}
		if at != home {
			return fmt.Errorf("it names an endpoint on %s; every endpoint must be on the registered origin %s", at, home)
		}
	}
	return nil
}

// origin returns a URL's scheme, host and port as RFC 6454 writes them.
func origin(address string) (string, error) {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "https" && u.Scheme != "http" || u.Hostname() == "" || u.User != nil {
		return "", errors.New("a URL must be absolute, http or https, with no user or password")
	}
	defaultPort := ":443"
	if u.Scheme == "http" {
		defaultPort = ":80"
	}
	// Only ASCII is folded: Unicode's rules would equate hosts that DNS does not.
	host := strings.Map(func(c rune) rune {
		if 'A' <= c && c <= 'Z' {
			return c + 'a' - 'A'
		}
		return c
	}, u.Host)
	return u.Scheme + "://" + strings.TrimSuffix(host, defaultPort), nil
}
