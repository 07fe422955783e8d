package textfile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestRead(t *testing.T) {
	for name, tc := range map[string]struct{ content, want, wantErr string }{
		"UTF-8":          {content: "a北\r\n", want: "a北\r\n"},
		"UTF-8 marked":   {content: "\xef\xbb\xbfa北", want: "a北"},
		"UTF-16 little":  {content: "\xff\xfea\x00\x17\x53", want: "a北"},
		"UTF-16 big":     {content: "\xfe\xff\x00a\x53\x17", want: "a北"},
		"shorter than 3": {content: "a", want: "a"},
		"GBK":            {content: "\xb1\xb1\xbe\xa9", wantErr: "save it as UTF-8"},
		"UTF-16 bare":    {content: "a\x00b\x00", wantErr: "save it as UTF-8"},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "file")
			if err := os.WriteFile(path, []byte(tc.content), 0o600); err != nil {
				t.Fatal(err)
			}
			got, err := Read(path)
			if got != tc.want || (err != nil) != (tc.wantErr != "") || err != nil && !strings.Contains(err.Error(), tc.wantErr) {
				t.Errorf("got %q, %v; want %q, %q", got, err, tc.want, tc.wantErr)
			}
		})
	}
}

func TestReadRefusesAHugeFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "huge")
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if err := os.Truncate(path, MaxBytes+1); err != nil {
		t.Fatal(err)
	}
	if _, err := Read(path); err == nil || !strings.Contains(err.Error(), "64 MiB") {
		t.Errorf("got %v, want the limit", err)
	}
}
