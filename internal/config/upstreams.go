package config

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

var (
	upstreamName = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,31}$`)
	// apiVersion matches the first segment of an API's own paths, such as v1beta.
	apiVersion = regexp.MustCompile(`^v\d+[a-z\d]*$`)
	// namedURL matches NAME=URL. A URL alone has its colon before any equals sign.
	namedURL = regexp.MustCompile(`^([^:=]*)=(.*)$`)
	endpoint = regexp.MustCompile(`[^/]/(?:chat/completions|responses|messages)/?(?:\?|$)`)
)

// AllUpstreams returns the base URL of each upstream by its name. The one that is
// served at the root has the empty name.
func (c Config) AllUpstreams() map[string]string {
	all := map[string]string{}
	maps.Copy(all, c.Upstreams)
	if c.Upstream != "" {
		all[""] = c.Upstream
	}
	return all
}

// RequireUpstream reports an error if no upstream is set. Only serving needs one.
func (c Config) RequireUpstream() error {
	if len(c.AllUpstreams()) == 0 {
		return errors.New("no upstream: give the base URL that the application used before, " +
			"as in --upstream https://api.openai.com/v1, or set TOOLSIFT_UPSTREAM or the config's upstream")
	}
	return nil
}

// AddUpstream sets the upstream that a value of --upstream gives, and returns its
// name. The value is a URL for the upstream at the root, or NAME=URL.
func (c *Config) AddUpstream(value string) (name string, err error) {
	match := namedURL.FindStringSubmatch(value)
	if match == nil {
		c.Upstream = strings.TrimSpace(value)
		return "", checkBaseURL(c.Upstream)
	}
	if c.Upstreams == nil {
		c.Upstreams = map[string]string{}
	}
	name = strings.ToLower(strings.TrimSpace(match[1]))
	c.Upstreams[name] = strings.TrimSpace(match[2])
	return name, checkUpstreams(c.Upstreams)
}

func checkUpstreams(upstreams map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(upstreams)) {
		switch {
		case !upstreamName.MatchString(name):
			return fmt.Errorf("the name %.40q is not 1 to 32 letters, digits, _ or -", name)
		case apiVersion.MatchString(name):
			return fmt.Errorf("the name %q would take the paths of an API's version", name)
		case upstreams[name] == "":
			return fmt.Errorf("%s has no URL", name)
		}
		if err := checkBaseURL(upstreams[name]); err != nil {
			return fmt.Errorf("%s %w", name, err)
		}
	}
	return nil
}

func checkBaseURL(text string) error {
	if err := checkURL(text); err != nil {
		return err
	}
	return failIf(endpoint.MatchString(text), "must be the base URL, without /chat/completions, /responses or /messages")
}
