package proxy_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"flag"
	"os"
	"path/filepath"
	"testing"
	"time"

	bolt "go.etcd.io/bbolt"

	"toolsift/internal/config"
)

var recordState = flag.String("record-state", "", "write a state file, and the requests that continue its conversations, to this new `folder`")

// TestRecordState writes what TestAStateFileOfFormat1Opens reads. Run it for a
// new folder when a stored format changes, and keep the earlier folders.
func TestRecordState(t *testing.T) {
	if *recordState == "" {
		t.Skip("this needs -record-state")
	}
	noError(t, os.Mkdir(*recordState, 0o755))
	for _, d := range dialects {
		s := newScene(t, d, false)
		s.configure(withState(*recordState))
		if s.is("chat") {
			s.say(aboutWeather)
			s.tools = append(s.tools, s.define(tool{"zq_frobnicate", "Frobnicate a widget.", citySchema}))
			s.say(aboutEmail)
		} else {
			v := s.withVendor()
			s.use(v, aboutWeather, "get_weather")
			s.use(v, aboutEmail, "send_email")
		}
		s.add("user", "Archive the podcast.")
		noError(t, os.WriteFile(filepath.Join(*recordState, d.String()+".json"), []byte(s.request()), 0o644))
		noError(t, s.rig.stop())
		s.expectNotIn(s.rig.log.String(), `"WARN"`)
	}
}

// unexpiredCopy copies a state file into a new folder, and makes each of its
// records expire a century later. That keeps the order of the file's indexes.
func unexpiredCopy(t *testing.T, path string) (folder string) {
	file, err := os.ReadFile(path)
	noError(t, err)
	db, err := bolt.Open(path, 0, &bolt.Options{ReadOnly: true})
	noError(t, err)
	const century = uint64(100 * 365 * 24 * time.Hour / time.Microsecond)
	err = db.View(func(tx *bolt.Tx) error {
		tables := tx.Bucket([]byte("tables"))
		return tables.ForEachBucket(func(name []byte) error {
			return tables.Bucket(name).Bucket([]byte("by-expiry")).ForEach(func(key, _ []byte) error {
				file = bytes.ReplaceAll(file, key[:8], binary.BigEndian.AppendUint64(nil, binary.BigEndian.Uint64(key)+century))
				return nil
			})
		})
	})
	folder = t.TempDir()
	noError(t, errors.Join(err, db.Close(), os.WriteFile(filepath.Join(folder, "state.db"), file, 0o600)))
	return folder
}

func TestAStateFileOfFormat1Opens(t *testing.T) {
	const recorded = "testdata/state/1"
	t.Parallel()
	for _, d := range dialects {
		t.Run(d.String(), func(t *testing.T) {
			s := newScene(t, d, false)
			s.configure(withState(unexpiredCopy(t, filepath.Join(recorded, "state.db"))))
			request, err := os.ReadFile(filepath.Join(recorded, d.String()+".json"))
			noError(t, err)
			if s.is("chat") {
				s.receive(s.proxy().post(s.path(), string(request)))
				s.expect(s.latest().has("zq_frobnicate") && len(s.latest().tools) < 40, "the tool that the client added is forgotten: %q", s.latest().tools)
			} else {
				// With this setting, only the stored preamble has the opening's text.
				s.configure(func(c *config.Config) { c.Routing.IndexTokens = 0 })
				v := s.withVendor()
				s.receive(s.proxy().post(s.path(), string(request)))
				s.expectLate(v)
				s.expectThoughts(v, 4)
			}
			s.logged()
			s.expectIn(s.rig.adminGet("/").body, "11 requests")
			s.expectNotIn(s.rig.log.String(), `"WARN"`)
		})
	}
}
