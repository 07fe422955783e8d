package state

import (
	"errors"
	"net/url"
	"regexp"
	"strings"

	"github.com/valkey-io/valkey-go"
)

// InMemory is the location of a store that outlives nothing.
const InMemory = "memory"

// address matches a URL, and also the usual slips in writing one, which would
// otherwise become a folder that is named after a password.
var address = regexp.MustCompile(`://|^(?i:valkey|redis)s?:|:\d+(/\d*)?$`)

// The errors do not quote the location, because it can hold a password.
var (
	errLocation = errors.New(`want a folder, "memory", or a URL such as valkey://:PASSWORD@HOST:6379/0 (or redis://, and for TLS valkeys:// or rediss://)`)
	errPassword = errors.New("the URL's password has a character that must be percent-encoded, such as / ? # or %")
)

// IsFolder reports whether a location names a folder. The empty location names
// the user's state folder.
func IsFolder(location string) bool { return location != InMemory && !address.MatchString(location) }

// CheckLocation returns the error that Open would return.
func CheckLocation(location string) error {
	if location == InMemory || IsFolder(location) {
		return nil
	}
	_, err := parseURL(location)
	return err
}

func parseURL(location string) (valkey.ClientOption, error) {
	parsed, err := url.Parse(location)
	hasCredentials := strings.Contains(location, "://") && strings.Contains(location, "@")
	if hasCredentials && (err != nil || strings.Contains(parsed.Path+parsed.RawQuery+parsed.Fragment, "@")) {
		return valkey.ClientOption{}, errPassword
	}
	if err != nil || parsed.Hostname() == "" {
		return valkey.ClientOption{}, errLocation
	}
	options, err := valkey.ParseURL(location)
	if err != nil {
		return valkey.ClientOption{}, errLocation
	}
	return options, nil
}
