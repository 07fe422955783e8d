package config

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"toolsift/internal/text/strictyaml"
	"toolsift/internal/text/textfile"
)

// Load returns the settings. Flags outrank TOOLSIFT_* variables, which outrank
// the file, which outranks the defaults.
//
// With an empty path the file is the one that TOOLSIFT_CONFIG names, or none.
// flags holds the flags that were given, by name: "admin-listen" sets
// admin_listen, and "routing.top-k" sets routing.top_k. An error says where the
// bad value was written.
func Load(path string, getenv func(string) string, flags map[string]string) (Config, error) {
	l := loader{config: Default(), origins: map[string]string{}, folders: map[string]string{}}
	if path = cmp.Or(path, getenv("TOOLSIFT_CONFIG")); path != "" {
		if err := l.readFile(path); err != nil {
			return Config{}, err
		}
	}
	if err := l.readOverrides(getenv, flags); err != nil {
		return Config{}, err
	}
	key, err := l.resolve(getenv)
	if err == nil {
		key, err = l.config.check()
	}
	if err != nil {
		return Config{}, fmt.Errorf("%s: %w", cmp.Or(l.origins[key], key), err)
	}
	return l.config, nil
}

type loader struct {
	config  Config
	origins map[string]string // where each dotted key got its value
	folders map[string]string // the folder of the file, for each key whose value is still the file's
}

func (l *loader) readFile(path string) error {
	text, err := textfile.Read(path)
	if err != nil {
		return err
	}
	doc, err := strictyaml.Parse(path, text)
	if err != nil {
		return err
	}
	// The version comes first, as a newer file may well have unknown keys.
	if v, _ := strconv.Atoi(doc.Scalar("version")); v > Version {
		return fmt.Errorf("%s: version %d needs a newer toolsift; this one reads version %d", path, v, Version)
	}
	if err := doc.Decode(&l.config); err != nil {
		return err
	}
	for _, key := range append(strictyaml.Keys(&l.config), "routing.synonyms") {
		if position := doc.Position(key); position != path {
			l.origins[key], l.folders[key] = position+": "+key, filepath.Dir(path)
		}
	}
	return nil
}

func (l *loader) readOverrides(getenv func(string) string, flags map[string]string) error {
	type override struct{ origin, text string }
	overrides := map[string]override{}
	for _, key := range strictyaml.Keys(&l.config) {
		// TOOLSIFT_VERSION is what a deployment script calls the release to install.
		if name := variable(key); key != "version" && strings.TrimSpace(getenv(name)) != "" {
			overrides[key] = override{name, getenv(name)}
		}
	}
	for name, text := range flags {
		overrides[strings.ReplaceAll(name, "-", "_")] = override{"--" + name, text}
	}
	for _, key := range slices.Sorted(maps.Keys(overrides)) {
		o := overrides[key]
		if err := l.set(key, o.text); err != nil {
			return fmt.Errorf("%s: %w", o.origin, err)
		}
		l.origins[key] = o.origin
		delete(l.folders, key)
	}
	return nil
}

func (l *loader) set(key, text string) error {
	if key == "upstream" {
		_, err := l.config.AddUpstream(text)
		return err
	}
	return strictyaml.Set(&l.config, key, text)
}

// variable returns the name of the environment variable for a dotted key.
func variable(key string) string {
	return "TOOLSIFT_" + strings.ToUpper(strings.ReplaceAll(key, ".", "_"))
}
