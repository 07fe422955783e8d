package config

import (
	"reflect"
	"strings"
)

// change is a setting in which two configs differ.
type change struct {
	key string
	// needsRestart is set if the setting, or its section, has the tag reload:"restart".
	needsRestart bool
	from, to     reflect.Value
}

// changes lists the settings in which next differs from c.
func (c *Config) changes(next *Config) []change {
	return change{from: reflect.ValueOf(c).Elem(), to: reflect.ValueOf(next).Elem()}.below()
}

func (c change) below() (changes []change) {
	switch kind := c.from.Kind(); {
	case kind == reflect.Struct:
		for _, f := range reflect.VisibleFields(c.from.Type()) {
			key := strings.TrimPrefix(c.key+"."+f.Tag.Get("yaml"), ".")
			member := change{key, c.needsRestart || f.Tag.Get("reload") == "restart", c.from.FieldByIndex(f.Index), c.to.FieldByIndex(f.Index)}
			changes = append(changes, member.below()...)
		}
	case (kind == reflect.Slice || kind == reflect.Map) && c.from.Len()+c.to.Len() == 0:
	case !reflect.DeepEqual(c.from.Interface(), c.to.Interface()):
		changes = append(changes, c)
	}
	return changes
}

// undo gives the later config the earlier one's value.
func (c change) undo() { c.to.Set(c.from) }

// shortens reports whether the setting is a list that has lost items.
func (c change) shortens() bool { return c.from.Kind() == reflect.Slice && c.to.Len() < c.from.Len() }
