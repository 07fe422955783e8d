package config

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"toolsift/internal/state"
	"toolsift/internal/text/glob"
)

var variableName = regexp.MustCompile(`^(?:[A-Za-z_]\w*)?$`)

// check finds the first fault that the struct tags cannot express, and the key to blame.
func (c Config) check() (key string, err error) {
	e, l, cascade := c.Embeddings, c.Limits, c.Routing.Cascade
	checks := []struct {
		key string
		err error
	}{
		{"version", failIf(c.Version != Version, "must be %d", Version)},
		{"upstream", checkBaseURL(c.Upstream)},
		{"upstreams", checkUpstreams(c.Upstreams)},
		{"aws_signing", checkHosts(c.AWSSigning)},
		{"listen", checkAddress(c.Listen)},
		{"admin_listen", checkAddress(c.AdminListen)},
		{"admin_listen", failIf(c.AdminListen == c.Listen && !strings.HasSuffix(c.Listen, ":0"), "is the same address as listen")},
		{"state", state.CheckLocation(c.State)},
		{"routing.pinned", glob.Check(c.Routing.Pinned...)},
		{"guard.undeclared", glob.Check(c.Guard.Undeclared...)},
		{"routing.synonyms", checkSynonyms(c.Routing.Synonyms)},
		{"routing.cascade.top", failIf(cascade.Top > cascade.Candidates, "%d is more than the %d candidates", cascade.Top, cascade.Candidates)},
		{"routing.top_k", failIf(c.Routing.TopK > 0 && c.Routing.Strategy == StrictCascade, "has no effect on the cascade; set routing.cascade.top")},
		{"embeddings.url", checkURL(e.URL)},
		{"embeddings.api_key_env", failIf(!variableName.MatchString(e.APIKeyEnv), "must be the name of the variable that holds the key, not the key")},
		{"policy.unknown", c.Policy.Validate()},
		{"limits.in_flight_bytes", failIf(l.InFlightBytes < l.BodyBytes, "%s is less than limits.body_bytes, %s", l.InFlightBytes, l.BodyBytes)},
	}
	for _, check := range checks {
		if check.err != nil {
			return check.key, check.err
		}
	}
	return "", nil
}

func failIf(failed bool, format string, args ...any) error {
	if failed {
		return fmt.Errorf(format, args...)
	}
	return nil
}

// checkURL accepts an empty URL. It does not quote a bad one, which may hold a key.
func checkURL(text string) error {
	if text == "" {
		return nil
	}
	u, err := url.Parse(text)
	switch {
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "":
		return errors.New("must be a URL that starts with http:// or https:// and a host")
	case u.Port() != "" && !isPort(u.Port()):
		return errors.New("has a port above 65535")
	case placeholder.MatchString(text):
		return errPlaceholder
	case u.User != nil || u.Fragment != "":
		return errors.New("must not hold a user, password or #fragment")
	}
	return nil
}

// checkHosts takes globs of hosts. It tells those who have written a URL or a boolean what is meant.
func checkHosts(hosts []string) error {
	for _, host := range hosts {
		if strings.Contains(host, "/") || strings.EqualFold(host, "true") || strings.EqualFold(host, "false") {
			return errors.New("must list the hosts of upstreams, as in [bedrock-runtime.us-east-1.amazonaws.com]")
		}
	}
	return glob.Check(hosts...)
}

func checkAddress(text string) error {
	_, port, err := net.SplitHostPort(text)
	return failIf(err != nil || !isPort(port), "%q is not an address such as 127.0.0.1:8484 or :8484", text)
}

func isPort(text string) bool {
	_, err := strconv.ParseUint(text, 10, 16)
	return err == nil
}

func checkSynonyms(groups [][]string) error {
	for _, group := range groups {
		if len(group) < 2 {
			return fmt.Errorf("%q needs a second word; write each group as a list, as in [[invoice, bill]]", group)
		}
	}
	return nil
}
