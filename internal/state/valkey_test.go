package state

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/valkey-io/valkey-go"

	"toolsift/internal/state/statetest"
)

// command runs a command on a server, as its operator would.
func command(t *testing.T, server *statetest.Server, words ...string) valkey.ValkeyMessage {
	t.Helper()
	client := must(valkey.NewClient(valkey.ClientOption{InitAddress: []string{server.Address}, ForceSingleClient: true, DisableCache: true}))
	defer client.Close()
	return must(client.Do(context.Background(), client.B().Arbitrary(words...).Build()).ToMessage())
}

func info(t *testing.T, server *statetest.Server, words ...string) string {
	t.Helper()
	reply := command(t, server, words...)
	return must(reply.ToString())
}

func TestGetAllIsOneRoundTrip(t *testing.T) {
	server := statetest.Start(t)
	writer, reader := start(t, server.URL(), noteSchema()), start(t, server.URL(), noteSchema())
	keys := make([]string, 10_000)
	for i := range keys {
		keys[i] = strconv.Itoa(i)
	}
	writer.notes.Put("ann", "7", note{Text: "seven"})
	reader.wantText(t, "ann", "absent", "") // This loads the script.
	command(t, server, "CONFIG", "RESETSTAT")
	if got, err := reader.notes.GetAll("ann", keys); err != nil || len(got) != 1 || got["7"].Text != "seven" {
		t.Errorf("GetAll returned %v, %v", got, err)
	}
	if stats := info(t, server, "INFO", "commandstats"); !strings.Contains(stats, "cmdstat_evalsha:calls=1,") {
		t.Errorf("want one call of the script, got:\n%s", stats)
	}
}

func TestAnUnchangedValueIsNotSentAgain(t *testing.T) {
	server := statetest.Start(t)
	p := start(t, server.URL(), noteSchema())
	p.notes.Put("ann", "a", note{Text: "text"})
	p.wantText(t, "ann", "a", "text")
	if stats := info(t, server, "INFO", "commandstats"); strings.Contains(stats, "cmdstat_get:") {
		t.Errorf("the value was fetched:\n%s", stats)
	}
}

func TestEveryKeyExpires(t *testing.T) {
	server := statetest.Start(t)
	start(t, server.URL(), noteSchema()).notes.Put("ann", "a", note{})
	if keyspace := info(t, server, "INFO", "keyspace"); !strings.Contains(keyspace, "keys=4,expires=4,") {
		t.Errorf("want an entry and three indexes, each with a time to live, got:\n%s", keyspace)
	}
}

func TestAServerThatIsDownCatchesUpLater(t *testing.T) {
	t.Parallel()
	server := statetest.Start(t)
	early := start(t, server.URL(), noteSchema())
	early.notes.Put("ann", "before", note{Text: "before"})
	server.Stop()
	late := start(t, server.URL(), noteSchema())
	for _, p := range []*process{early, late} {
		p.wantMemoryOnly(t)
		if got, err := p.notes.GetAll("ann", []string{"put", "absent"}); err == nil || len(got) != 1 {
			t.Errorf("GetAll returned %v, %v, want what is in memory and an error", got, err)
		}
	}
	server.Restart()
	for _, p := range []*process{early, late} {
		eventually(t, "the store recovers", func() bool { return p.Err() == nil })
		p.wantOneWarning(t, "works again")
	}
	early.wantText(t, "ann", "before", "before")
	early.mustClose(t)
	other := start(t, server.URL(), noteSchema())
	other.wantText(t, "ann", "committed", "committed")
	other.wantText(t, "ann", "before", "before")
}

func TestAServerThatDoesNotAnswer(t *testing.T) {
	t.Parallel()
	server := statetest.Start(t)
	command(t, server, "CLIENT", "PAUSE", "600000", "WRITE") // Scripts wait as well.
	p := startWithTimeout(t, server.URL(), noteSchema(), valkeyTimeout)
	p.wantMemoryOnly(t)
	command(t, server, "CLIENT", "UNPAUSE")
	eventually(t, "the store recovers", func() bool { return p.Err() == nil })
	p.wantOneWarning(t, "deadline exceeded")
	start(t, server.URL(), noteSchema()).wantText(t, "ann", "updated", "updated")
}

// forward listens on an address that leads each new connection to the server
// in target, as a service's name does.
func forward(t *testing.T, target *atomic.Pointer[statetest.Server]) string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	var copies sync.WaitGroup
	t.Cleanup(func() { listener.Close(); copies.Wait() })
	copies.Go(func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			server := must(net.Dial("tcp", target.Load().Address))
			for from, to := range map[net.Conn]net.Conn{client: server, server: client} {
				copies.Go(func() { _, _ = io.Copy(to, from); to.Close() })
			}
		}
	})
	return listener.Addr().String()
}

func TestAFailoverIsFollowed(t *testing.T) {
	old, next := statetest.Start(t), statetest.Start(t)
	var primary atomic.Pointer[statetest.Server]
	primary.Store(old)
	p := start(t, "valkey://"+forward(t, &primary), noteSchema())
	primary.Store(next)
	host, port, _ := net.SplitHostPort(next.Address)
	command(t, old, "REPLICAOF", host, port)
	p.notes.Put("ann", "a", note{Text: "after"})
	eventually(t, "the store recovers", func() bool { return p.Err() == nil })
	p.wantOneWarning(t, "READONLY")
	start(t, next.URL(), noteSchema()).wantText(t, "ann", "a", "after")
}

func TestTheScriptTouchesOnlyTheKeysThatItIsPassed(t *testing.T) {
	const checked = `
		local passed, server = {}, redis
		for _, key in ipairs(KEYS) do passed[key] = true end
		local redis = {call = function(command, key, ...)
			assert(passed[key], "undeclared key " .. key)
			return server.call(command, key, ...)
		end}
	`
	defer func(script *valkey.Lua) { writeScript = script }(writeScript)
	writeScript = valkey.NewLuaScript(checked + writeSource)
	server := statetest.Start(t, "--cluster-enabled", "yes", "--cluster-announce-ip", "127.0.0.1")
	command(t, server, "CLUSTER", "ADDSLOTSRANGE", "0", "16383")
	eventually(t, "the cluster is up", func() bool { return strings.Contains(info(t, server, "CLUSTER", "INFO"), "cluster_state:ok") })

	schema := noteSchema()
	schema.MaxBytes = 4 << 10 // The server has room for about 50 records.
	p := start(t, server.URL(), schema)
	for i := range 300 {
		if err := p.notes.Commit(strconv.Itoa(i), "a", note{Text: strings.Repeat("x", 1000)}); err != nil {
			t.Fatal(err)
		}
	}
	p.mustClose(t)
	// Each caller that remains has an entry and an index.
	if size := command(t, server, "DBSIZE"); must(size.ToInt64()) > 110 {
		t.Errorf("the server has %d keys", must(size.ToInt64()))
	}
}

func TestAFullServerCanStillBeRead(t *testing.T) {
	server := statetest.Start(t)
	start(t, server.URL(), noteSchema()).notes.Put("ann", "old", note{Text: "old"})
	command(t, server, "CONFIG", "SET", "maxmemory", "1")
	p := start(t, server.URL(), noteSchema())
	p.wantMemoryOnly(t)
	p.wantText(t, "ann", "old", "old")
	p.wantOneWarning(t, "OOM")
}

func TestADamagedEntryIsLostAndCanBeReplaced(t *testing.T) {
	server := statetest.Start(t)
	start(t, server.URL(), noteSchema()).notes.Put("ann", "a", note{Text: "some text"})
	command(t, server, "SETRANGE", "toolsift:1:{notes.v1}:"+id{hash("ann"), hash("a")}.valkeyName(), "30", "X")
	p := start(t, server.URL(), noteSchema())
	if got, err := p.notes.GetAll("ann", []string{"a"}); err != nil || len(got) != 0 {
		t.Errorf("GetAll returned %v, %v, want nothing", got, err)
	}
	p.notes.Update("ann", "a", func(n *note) { n.Text += "anew" })
	p.wantOneWarning(t, "checksum")
	start(t, server.URL(), noteSchema()).wantText(t, "ann", "a", "anew")
}

func TestAPasswordIsUsedAndNeverLogged(t *testing.T) {
	server := statetest.Start(t, "--requirepass", "s3/cr@t")
	if p := start(t, "redis://:s3%2Fcr%40t@"+server.Address+"/2", noteSchema()); p.notes.Commit("ann", "a", note{}) != nil {
		t.Error(p.logged())
	}
	p := start(t, "redis://:mistyped@"+server.Address, noteSchema())
	p.wantMemoryOnly(t)
	p.wantOneWarning(t, "WRONGPASS")
	if strings.Contains(p.logged(), "mistyped") {
		t.Errorf("the password was logged:\n%s", p.logged())
	}
}

func TestTLS(t *testing.T) {
	issuer := httptest.NewTLSServer(nil) // It has a certificate for 127.0.0.1.
	issuer.Close()
	file := filepath.Join(t.TempDir(), "server.pem")
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: issuer.Certificate().Raw})
	key := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(issuer.TLS.Certificates[0].PrivateKey))})
	if err := os.WriteFile(file, append(certificate, key...), 0o600); err != nil {
		t.Fatal(err)
	}
	server := statetest.Start(t, "--port", "0", "--tls-port", "$PORT", "--tls-cert-file", file, "--tls-key-file", file, "--tls-auth-clients", "no")

	start(t, "valkeys://"+server.Address, noteSchema()).wantOneWarning(t, "certificate")
	if p := start(t, "rediss://"+server.Address+"?skip_verify", noteSchema()); p.notes.Commit("ann", "a", note{}) != nil {
		t.Error(p.logged())
	}
}

func TestLocations(t *testing.T) {
	for _, folder := range []string{"state", "./memory", "/var/lib/toolsift", `C:\toolsift`, "redis"} {
		if err := CheckLocation(folder); err != nil || !IsFolder(folder) {
			t.Errorf("%q is not taken for a folder: %v", folder, err)
		}
	}
	for location, want := range map[string]error{
		"":                                nil,
		"Memory":                          nil,
		"valkey://valkey":                 nil,
		"rediss://user:s3cret@[::1]:1/3":  nil,
		"valkey://":                       errLocation,
		"valkey:/:s3cret@valkey":          errLocation,
		"valkey:6379":                     errLocation,
		":s3cret@localhost:6379/0":        errLocation,
		"postgres://user:s3cret@database": errLocation,
		"redis://:s3cret@valkey/first":    errLocation,
		"redis://:s3cret/x@valkey":        errPassword,
		"redis://user:123#s3cret@valkey":  errPassword,
		"redis://:s3cret%@valkey":         errPassword,
	} {
		if err := CheckLocation(location); err != want || IsFolder(location) { //nolint:errorlint // Nothing may wrap it with the location.
			t.Errorf("%q gives %v, want %v", location, err, want)
		}
	}
}
