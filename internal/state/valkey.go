package state

import (
	"context"
	_ "embed"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/valkey-io/valkey-go"
)

const (
	// valkeyFormat is the version of the keys' layout, and of an entry's. It is
	// part of every key, so releases that differ in it leave each other alone.
	valkeyFormat = 1

	valkeyTimeout  = 500 * time.Millisecond
	connectTimeout = 3 * time.Second
)

var (
	//go:embed read.lua
	readSource string
	readScript = valkey.NewLuaScript(readSource)

	//go:embed write.lua
	writeSource string
	writeScript = valkey.NewLuaScript(writeSource)
)

// valkeyBackend keeps entries in Valkey or Redis, where replicas share them.
type valkeyBackend struct {
	options valkey.ClientOption
	timeout time.Duration
	client  atomic.Pointer[valkey.Client]
	// evicted holds, by table, the names of entries that its next write deletes.
	evicted sync.Map
}

func newValkeyBackend(location string, timeout time.Duration) (*valkeyBackend, error) {
	options, err := parseURL(location)
	if err != nil {
		return nil, err
	}
	options.Dialer.Timeout = max(connectTimeout, timeout)
	options.DisableRetry = true // The store retries in the background, so that no request waits.
	options.DisableCache = true // The tables are the cache.
	// One connection with small buffers carries all calls, side by side.
	options.PipelineMultiplex, options.AlwaysPipelining = -1, true
	options.ReadBufferEachConn, options.WriteBufferEachConn = 64<<10, 64<<10
	return &valkeyBackend{options: options, timeout: timeout}, nil
}

func (v *valkeyBackend) shared() bool { return true }

// connect always dials anew. After a failover the old connection can lead to a
// server that still answers, but is now a replica.
func (v *valkeyBackend) connect() error {
	client, err := valkey.NewClient(v.options)
	if err != nil {
		return err
	}
	if old := v.client.Swap(&client); old != nil {
		(*old).Close()
	}
	_, err = v.read(bounds{name: "probe"}, make([]lookup, 1))
	return err
}

func (v *valkeyBackend) read(table bounds, lookups []lookup) ([]entry, error) {
	prefix := keyPrefix(table)
	keys, known := make([]string, len(lookups)), make([]string, len(lookups))
	for i, lookup := range lookups {
		keys[i], known[i] = prefix+lookup.id.valkeyName(), string(lookup.known[:])
	}
	entries, _, err := v.run(readScript, keys, known, len(lookups))
	return entries, err
}

func (v *valkeyBackend) write(table bounds, writes []write) ([]entry, error) {
	args := []string{
		strconv.Itoa(table.maxBytes),
		strconv.FormatInt(table.maxAge.Milliseconds(), 10),
		strconv.FormatInt(time.Now().UnixMicro(), 10),
	}
	prefix := keyPrefix(table)
	keys := []string{prefix + "expiry", prefix + "sizes"}
	addKeys := func(name string) {
		caller, _, _ := strings.Cut(name, ":")
		keys = append(keys, prefix+name, prefix+"expiry:"+caller)
	}
	for _, w := range writes {
		base := string(w.base[:])
		if w.overwrite {
			base = ""
		}
		addKeys(w.id.valkeyName())
		args = append(args, base, valkey.BinaryString(w.entry), strconv.FormatInt(w.entry.expires(), 10), strconv.Itoa(w.entry.storedBytes()))
	}
	if names, ok := v.evicted.Load(table.name); ok {
		for _, name := range names.([]string) {
			addKeys(name)
		}
	}
	conflicts, evicted, err := v.run(writeScript, keys, args, len(writes))
	if err == nil {
		v.evicted.Store(table.name, evicted)
	}
	return conflicts, err
}

// run runs a script whose reply opens with a number of entries, with "" for none.
func (v *valkeyBackend) run(script *valkey.Lua, keys, args []string, count int) (entries []entry, rest []string, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), v.timeout)
	defer cancel()
	replies, err := script.Exec(ctx, *v.client.Load(), keys, args).AsStrSlice()
	if err != nil {
		return nil, nil, err
	}
	if len(replies) < count {
		return nil, nil, fmt.Errorf("the server returned %d entries for %d keys", len(replies), count)
	}
	entries = make([]entry, count)
	for i, reply := range replies[:count] {
		if len(reply) >= headerBytes {
			entries[i] = entry(reply)
		}
	}
	return entries, replies[count:], nil
}

func (v *valkeyBackend) close() error {
	if client := v.client.Load(); client != nil {
		(*client).Close()
	}
	return nil
}

// keyPrefix opens all keys of a table. The braces put them on one node of a
// cluster, as a script needs: https://valkey.io/topics/cluster-spec/#hash-tags
func keyPrefix(table bounds) string {
	return fmt.Sprintf("toolsift:%d:{%s}:", valkeyFormat, table.name)
}

func (id id) valkeyName() string {
	return hex.EncodeToString(id.caller[:]) + ":" + hex.EncodeToString(id.key[:])
}
