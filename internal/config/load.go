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
)

// Source says where settings come from. Flags outrank TOOLSIFT_* variables, which
// outrank the file, which outranks the defaults.
type Source struct {
	// Path names the file. If it is empty, the file is the one that TOOLSIFT_CONFIG names, or none.
	Path   string
	Getenv func(string) string
	// Flags holds the flags that were given, by name: "admin-listen" sets
	// admin_listen, and "routing.top-k" sets routing.top_k.
	Flags map[string]string
	// Finish, if set, has the last word on the settings, each time that they are read.
	Finish func(*Config) error
}

// Load returns the settings of a Source.
func Load(path string, getenv func(string) string, flags map[string]string) (Config, error) {
	r, err := Source{Path: path, Getenv: getenv, Flags: flags}.Open()
	if err != nil {
		return Config{}, err
	}
	return r.Settings(), nil
}

// Open reads the settings. An error says where the bad value was written.
func (s Source) Open() (r *Reloader, err error) {
	r = &Reloader{source: s}
	if path := s.file(); path != "" {
		if r.tried = readFile(path); r.tried.err != nil {
			return nil, r.tried.err
		}
	}
	if r.inForce, err = s.parse(r.tried.text); err != nil {
		return nil, err
	}
	return r, nil
}

func (s Source) file() string { return cmp.Or(s.Path, s.Getenv("TOOLSIFT_CONFIG")) }

// version is one text of the file, and the settings that come of it.
type version struct {
	text     string
	doc      *strictyaml.Document
	settings Config
}

func (s Source) parse(text string) (version, error) {
	doc, err := strictyaml.Parse(s.file(), text)
	if err != nil {
		return version{}, err
	}
	l := loader{config: Default(), origins: map[string]string{}, folders: map[string]string{}}
	if err := l.readDocument(s.file(), doc); err != nil {
		return version{}, err
	}
	if err := l.readOverrides(s.Getenv, s.Flags); err != nil {
		return version{}, err
	}
	key, err := l.resolve(s.Getenv)
	if err == nil {
		key, err = l.config.check()
	}
	if err != nil {
		return version{}, fmt.Errorf("%s: %w", cmp.Or(l.origins[key], key), err)
	}
	if s.Finish != nil {
		err = s.Finish(&l.config)
	}
	return version{text, doc, l.config}, err
}

type loader struct {
	config  Config
	origins map[string]string // where each dotted key got its value
	folders map[string]string // the folder of the file, for each key whose value is still the file's
}

func (l *loader) readDocument(path string, doc *strictyaml.Document) error {
	// The version comes first, as a newer file may well have unknown keys.
	if v, _ := strconv.Atoi(doc.Scalar("version")); v > Version {
		return fmt.Errorf("%s: version %d needs a newer toolsift; this one reads version %d", path, v, Version)
	}
	if err := doc.Decode(&l.config); err != nil {
		return err
	}
	for _, key := range append(strictyaml.Keys(&l.config), "routing.synonyms") {
		if doc.Has(key) {
			l.origins[key], l.folders[key] = doc.Position(key)+": "+key, filepath.Dir(path)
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
