package proxy_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"flag"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	bolt "go.etcd.io/bbolt"

	"toolsift/internal/config"
)

var (
	recordState  = flag.String("record-state", "", "write a state folder, and the requests that continue its conversations, to this new `folder`")
	recordBinary = flag.String("record-binary", "", "the released `binary` that writes it")
)

// runRelease puts the released binary in front of a scene's upstream.
func runRelease(s *scene) {
	traffic, admin := listen(s), listen(s)
	noError(s.T, errors.Join(traffic.Close(), admin.Close()))
	settings := filepath.Join(s.TempDir(), "config.yaml")
	noError(s.T, os.WriteFile(settings, []byte("version: 1\nembeddings: {enabled: false}\n"), 0o600))
	process := exec.Command(*recordBinary, "serve", "--config", settings, "--state", *recordState,
		"--upstream", s.upstream.URL+"/v1", "--listen", traffic.Addr().String(), "--admin-listen", admin.Addr().String())
	s.rig = &rig{t: s, url: "http://" + traffic.Addr().String(), client: http.DefaultClient, log: &logBuffer{}}
	process.Stderr = s.rig.log
	noError(s.T, process.Start())
	s.Cleanup(func() {
		noError(s.T, errors.Join(process.Process.Signal(os.Interrupt), process.Wait()))
		s.expectNotIn(s.rig.log.String(), "state store")
	})
	eventually(s, "the binary listens", func() bool { return strings.Contains(s.rig.log.String(), traffic.Addr().String()) })
}

// TestRecordState writes what TestStateThatAReleaseWroteOpens reads. Run it for
// a new folder when a release has a new stored format, and keep the earlier folders.
func TestRecordState(t *testing.T) {
	if *recordState == "" {
		t.Skip("this needs -record-state and -record-binary")
	}
	noError(t, os.Mkdir(*recordState, 0o755))
	record := func(name string, d dialect, stream bool, converse func(*scene)) {
		t.Run(name, func(t *testing.T) { converse(newScene(t, d, stream)) })
	}
	for _, d := range dialects {
		record(d.String(), d, false, func(s *scene) {
			if s.is("chat") {
				runRelease(s)
				s.say(aboutWeather)
				s.tools = append(s.tools, s.define(tool{"zq_frobnicate", "Frobnicate a widget.", citySchema}))
				s.say(aboutEmail)
			} else {
				v := s.withVendor()
				runRelease(s)
				s.use(v, aboutWeather, "get_weather")
				s.use(v, aboutEmail, "send_email")
			}
			s.add("user", "Archive the podcast.")
			noError(s.T, os.WriteFile(filepath.Join(*recordState, d.String()+".json"), []byte(s.request()), 0o644))
		})
	}
	record("quirks", chatDialect{}, false, func(s *scene) {
		runRelease(s)
		s.name = "local-model"
		s.fingerprinted("fp_ollama")
		s.say(aboutWeather)
	})
	record("orphans", responsesDialect{}, true, func(s *scene) {
		runRelease(s)
		s.headers = []string{"Authorization", "Bearer another-key"} // The models of all scenes give out the same ids.
		invalid := calling("get_weather", `{"nonsense":1}`)
		invalid.reasoning = "Hm."
		s.script(invalid, calling("get_weather", validArguments("get_weather")))
		s.say(aboutWeather)
	})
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

func TestStateThatAReleaseWroteOpens(t *testing.T) {
	t.Parallel()
	for folder, requests := range map[string]string{"1": "11 requests", "1-every-table": "13 requests"} {
		t.Run(folder, func(t *testing.T) { continueRecorded(t, filepath.Join("testdata/state", folder), requests) })
	}
}

// continueRecorded continues each conversation of a folder, after which the status page counts some requests.
func continueRecorded(t *testing.T, recorded, requests string) {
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
			s.expectIn(s.rig.adminGet("/").body, requests)
			s.expectNotIn(s.rig.log.String(), `"WARN"`)
		})
	}
}
