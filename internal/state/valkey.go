package state

import (
	"context"
	_ "embed"
	"encoding/hex"
	"fmt"
	"strconv"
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
	client  valkey.Client // It is set once, before the first read or write.
}

func newValkeyBackend(location string) (*valkeyBackend, error) {
	options, err := parseURL(location)
	if err != nil {
		return nil, err
	}
	options.Dialer.Timeout = connectTimeout
	options.DisableRetry = true // The store retries in the background, so that no request waits.
	options.DisableCache = true // The tables are the cache.
	// One connection with small buffers carries all calls, side by side.
	options.PipelineMultiplex, options.AlwaysPipelining = -1, true
	options.ReadBufferEachConn, options.WriteBufferEachConn = 64<<10, 64<<10
	return &valkeyBackend{options: options}, nil
}

func (v *valkeyBackend) connect() error {
	if v.client == nil {
		client, err := valkey.NewClient(v.options)
		if err != nil {
			return err
		}
		v.client = client
	}
	ctx, cancel := context.WithTimeout(context.Background(), valkeyTimeout)
	defer cancel()
	return v.client.Do(ctx, v.client.B().Ping().Build()).Error()
}

func (v *valkeyBackend) read(table bounds, lookups []lookup) ([]entry, error) {
	prefix := keyPrefix(table)
	keys, known := make([]string, len(lookups)), make([]string, len(lookups))
	for i, lookup := range lookups {
		keys[i], known[i] = prefix+lookup.id.valkeyName(), string(lookup.known[:])
	}
	return v.run(readScript, keys, known, len(lookups))
}

func (v *valkeyBackend) write(table bounds, writes []write) ([]entry, error) {
	args := []string{
		strconv.Itoa(table.maxBytes),
		strconv.FormatInt(table.maxAge.Milliseconds(), 10),
		strconv.FormatInt(time.Now().UnixMicro(), 10),
	}
	for _, w := range writes {
		base := string(w.base[:])
		if w.overwrite {
			base = ""
		}
		args = append(args, w.id.valkeyName(), base, valkey.BinaryString(w.entry),
			strconv.FormatInt(w.entry.expires(), 10), strconv.Itoa(w.entry.storedBytes()))
	}
	return v.run(writeScript, []string{keyPrefix(table)}, args, len(writes))
}

// run runs a script that returns a number of entries, with "" for none.
func (v *valkeyBackend) run(script *valkey.Lua, keys, args []string, count int) ([]entry, error) {
	ctx, cancel := context.WithTimeout(context.Background(), valkeyTimeout)
	defer cancel()
	replies, err := script.Exec(ctx, v.client, keys, args).AsStrSlice()
	if err != nil {
		return nil, err
	}
	if len(replies) != count {
		return nil, fmt.Errorf("the server returned %d entries for %d keys", len(replies), count)
	}
	entries := make([]entry, count)
	for i, reply := range replies {
		if len(reply) >= headerBytes {
			entries[i] = entry(reply)
		}
	}
	return entries, nil
}

func (v *valkeyBackend) close() error {
	if v.client != nil {
		v.client.Close()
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
