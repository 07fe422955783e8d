package report

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"toolsift/internal/telemetry/trace"
)

type exportedCase struct {
	ID       string          `json:"id"`
	Messages []trace.Message `json:"messages"`
	Expect   []string        `json:"expect"`
}

type exportedTool struct {
	Type     string   `json:"type"`
	Function function `json:"function"`
}

type function struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Parameters  json.RawMessage `json:"parameters,omitempty"`
}

// Export writes the misses to dir as cases.jsonl, and the tools of their
// catalogs as tools.json, for `toolsift eval`. It returns the number of cases,
// and overwrites nothing.
func (r *Report) Export(dir string) (int, error) {
	var cases bytes.Buffer
	var catalogs []*trace.Catalog
	encoder := json.NewEncoder(&cases)
	encoder.SetEscapeHTML(false)
	for _, q := range r.questions.list {
		if len(q.missed) > 0 && q.catalog != nil {
			catalogs = append(catalogs, q.catalog)
			_ = encoder.Encode(exportedCase{q.id, q.messages, q.called}) // Encoding strings cannot fail.
		}
	}
	switch {
	case r.Misses == 0:
		return 0, errors.New("the trace has no misses to export")
	case len(catalogs) == 0:
		return 0, errors.New("the misses have no text to export; record the trace with trace.text set to true")
	}
	tools, err := json.MarshalIndent(mergeTools(catalogs), "", "  ")
	if err != nil {
		return 0, err
	}
	return len(catalogs), writeNew(dir, map[string][]byte{"cases.jsonl": cases.Bytes(), "tools.json": append(tools, '\n')})
}

// mergeTools lists each name once, with its latest definition.
func mergeTools(catalogs []*trace.Catalog) []exportedTool {
	var tools []exportedTool
	merged, named := map[*trace.Catalog]bool{}, map[string]bool{}
	for _, catalog := range slices.Backward(catalogs) {
		if merged[catalog] {
			continue
		}
		merged[catalog] = true
		for _, tool := range catalog.Tools {
			f := function{Name: nameOf(tool), Description: tool.Description}
			if json.Valid([]byte(tool.Schema)) {
				f.Parameters = json.RawMessage(tool.Schema)
			}
			if !named[f.Name] {
				named[f.Name], tools = true, append(tools, exportedTool{"function", f})
			}
		}
	}
	return tools
}

// writeNew writes no file if any of them exists. They hold users' text, so only
// their owner may read them.
func writeNew(dir string, files map[string][]byte) error {
	for name := range files {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			return fmt.Errorf("%s already holds exported cases or tools; choose another folder", dir)
		}
	}
	err := os.MkdirAll(dir, 0o755)
	for name, content := range files {
		if err == nil {
			err = os.WriteFile(filepath.Join(dir, name), content, 0o600)
		}
	}
	return err
}
