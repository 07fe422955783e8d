package trace

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
)

// maxCatalogs bounds the catalogs that a file remembers. One that it has
// forgotten is only written again.
const maxCatalogs = 4096

// file is the trace on disk. After any failure it is closed, and the next
// record opens it again.
type file struct {
	path  string
	limit int64
	text  bool

	out      *os.File
	size     int64
	catalogs map[string]bool
}

// Rotated returns the path of the file that precedes the trace at path.
func Rotated(path string) string { return path + ".1" }

func (f *file) open() error {
	// Rotation would move a device or a link away, and a pipe would block.
	if info, err := os.Lstat(f.path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", f.path)
	}
	out, err := os.OpenFile(f.path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	info, err := out.Stat()
	if err != nil {
		return errors.Join(err, out.Close())
	}
	_ = out.Chmod(0o600) // for a file that was there before; some mounts have no modes
	f.out, f.size, f.catalogs = out, info.Size(), map[string]bool{}

	// A crash or a full disk may have left half a line, which must not spoil the next.
	last := make([]byte, 1)
	if _, err := out.ReadAt(last, f.size-1); err == nil && last[0] != '\n' && f.size < f.limit {
		return f.write([]byte{'\n'})
	}
	return nil
}

// append stores a record's line, after its catalog's if the file lacks that.
func (f *file) append(c *Catalog, record []byte) error {
	if f.out == nil {
		if err := f.open(); err != nil {
			return err
		}
	}
	lines := record
	if c != nil && !f.catalogs[c.ID] {
		lines = append(f.catalogLine(c), record...)
	}
	switch size := int64(len(lines)); {
	case size > f.limit:
		return fmt.Errorf("a record and its catalog take %d bytes, more than half of trace.max_bytes", size)
	case f.size+size > f.limit:
		if err := errors.Join(f.close(), os.Rename(f.path, Rotated(f.path))); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return f.append(c, record)
	}
	if c != nil {
		if len(f.catalogs) == maxCatalogs {
			clear(f.catalogs)
		}
		f.catalogs[c.ID] = true
	}
	return f.write(lines)
}

func (f *file) catalogLine(c *Catalog) []byte {
	tools := make([]definition, len(c.Tools))
	for i, tool := range c.Tools {
		tools[i] = definition{Name: tool.Name, Namespace: tool.Namespace}
		if f.text {
			tools[i].Description, tools[i].Schema = tool.Description, tool.Schema
		}
	}
	encoded, _ := encode(line{Version: Version, CatalogID: c.ID, Tools: tools}) // strings always encode
	return encoded
}

func (f *file) write(lines []byte) error {
	n, err := f.out.Write(lines)
	f.size += int64(n)
	if err != nil {
		return errors.Join(err, f.close())
	}
	return nil
}

func (f *file) close() error {
	if f.out == nil {
		return nil
	}
	out := f.out
	f.out = nil
	return out.Close()
}
