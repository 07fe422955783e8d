package state

import (
	"errors"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/adrg/xdg"
	"github.com/valkey-io/valkey-go"
)

// InMemory is the location of a store that lasts only as long as the process.
const InMemory = "memory"

// address matches a URL, and also the usual slips in writing one, which would
// otherwise become a folder that is named after a password.
var address = regexp.MustCompile(`://|^(?i:valkey|redis)s?:|:\d+(/\d*)?$`)

// The errors do not quote the location, because it can hold a password.
var (
	errLocation = errors.New(`want a folder, "memory", or a URL such as valkey://:PASSWORD@HOST:6379/0 (or redis://, and for TLS valkeys:// or rediss://)`)
	errPassword = errors.New("the URL's password has a character that must be percent-encoded, such as / ? # or %")
)

// UserFolder returns toolsift's folder in the user's state folder.
func UserFolder() string { return filepath.Join(xdg.StateHome, "toolsift") }

func isMemory(location string) bool { return location == "" || strings.EqualFold(location, InMemory) }

// IsFolder reports whether a location names a folder.
func IsFolder(location string) bool { return !isMemory(location) && !address.MatchString(location) }

// CheckLocation returns the error that Open would return.
func CheckLocation(location string) error {
	if isMemory(location) || IsFolder(location) {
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
