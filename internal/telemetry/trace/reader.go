package trace

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"toolsift/internal/text/textfile"
	"toolsift/routing"
)

const maxLineBytes = 256 << 20

// Read calls visit for each record of a trace, in order, and returns the number
// of damaged lines that it skipped, such as a last one that is half written.
// Records of one catalog share its pointer; it is nil if the file lacks it.
func Read(path string, visit func(Record)) (skipped int, err error) {
	f, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer f.Close()
	if skipped, err = read(textfile.NewReader(f), visit); err != nil {
		return 0, fmt.Errorf("%s: %w", path, err)
	}
	return skipped, nil
}

func read(r io.Reader, visit func(Record)) (skipped int, err error) {
	catalogs := map[string]*Catalog{}
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, maxLineBytes)
	recognised := false
	for number := 1; lines.Scan(); number++ {
		text := bytes.TrimSpace(lines.Bytes())
		if len(text) == 0 {
			continue
		}
		var l line
		err := json.Unmarshal(text, &l)
		switch {
		case l.Version > Version:
			return 0, fmt.Errorf("line %d has version %d, which needs a newer toolsift", number, l.Version)
		case err != nil || l.Version != Version:
			skipped++
			recognised = recognised || bytes.HasPrefix(text, []byte(`{"v":`))
			continue
		case l.Record != nil:
			l.Catalog = catalogs[l.CatalogID]
			visit(*l.Record)
		default:
			catalogs[l.CatalogID] = l.catalog()
		}
		recognised = true
	}
	if skipped > 0 && !recognised {
		return 0, errors.New("not a toolsift trace")
	}
	return skipped, lines.Err()
}

func (l line) catalog() *Catalog {
	c := &Catalog{ID: l.CatalogID, Tools: make([]routing.Tool, len(l.Tools))}
	for i, d := range l.Tools {
		c.Tools[i] = routing.Tool{Name: d.Name, Namespace: d.Namespace, Description: d.Description, Schema: d.Schema}
	}
	return c
}
