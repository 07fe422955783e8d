package proxy_test

import (
	"bytes"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"toolsift/internal/config"
	"toolsift/internal/state/statetest"
)

func withState(location string) option {
	return func(c *config.Config) { c.State = location }
}

// fleet returns the proxy that takes the next request.
type fleet = func() *rig

// deployment starts a fleet in front of an upstream.
type deployment = func(upstream string) fleet

// takingTurns starts a number of proxies, which take one request each in turn.
func takingTurns(t *testing.T, count int, upstream string, options ...option) fleet {
	var replicas []*rig
	for range count {
		replicas = append(replicas, startAt(t, upstream, options...))
	}
	turn := 0
	return func() *rig {
		turn++
		return replicas[turn%count]
	}
}

// restarting stops the proxy and starts another before each request.
func restarting(t *testing.T, upstream string, options ...option) fleet {
	var running *rig
	return func() *rig {
		if running != nil {
			noError(t, running.stop())
		}
		running = startAt(t, upstream, options...)
		return running
	}
}

// onEachFleet runs a test for each way in which processes hand their state to one another.
func onEachFleet(t *testing.T, test func(t *testing.T, deploy deployment)) {
	t.Run("two replicas on Valkey", func(t *testing.T) {
		shared := withState(statetest.Valkey(t))
		test(t, func(upstream string) fleet { return takingTurns(t, 2, upstream, shared) })
	})
	t.Run("two processes on a file", func(t *testing.T) {
		shared := withState(t.TempDir())
		test(t, func(upstream string) fleet { return takingTurns(t, 2, upstream, shared) })
	})
	t.Run("restarts on a file", func(t *testing.T) {
		kept := withState(t.TempDir())
		test(t, func(upstream string) fleet { return restarting(t, upstream, kept) })
	})
}

// stalledStores holds the locations of the stores that a test has made unresponsive.
var stalledStores sync.Map

// storeTimeout lets a store take its time on a busy machine, unless it is meant to time out.
func storeTimeout(location string) time.Duration {
	if _, stalled := stalledStores.Load(location); stalled {
		return 0
	}
	return patience
}

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// traffic holds some conversations through a fleet, and returns the bodies that the upstream got.
type traffic = func(t *testing.T, deploy deployment) []string

// subsetTraffic has enough conversations on Chat for a working set to form.
func subsetTraffic(t *testing.T, deploy deployment) []string {
	p := newBillingProvider(t, 400, true)
	upstream := httptest.NewServer(p)
	t.Cleanup(upstream.Close)
	next := deploy(upstream.URL + "/v1")
	for n := range 7 {
		c := p.talk("key", "Be brief.")
		first, second := billingNouns[n%3], billingNouns[3+n%2]
		c.step(next(), fmt.Sprintf("Approve the %s number %d.", first, n), "approve_"+first)
		c.step(next(), "Yes, do that one too.", "export_"+second)
		c.step(next(), "Archive the museum.", "archive_museum")
	}
	return p.bodies
}

// lateTraffic has conversations with late tools and searches, and requires that no reasoning is lost.
func lateTraffic(d dialect, stream, chained bool) traffic {
	return func(t *testing.T, deploy deployment) []string {
		s := newScene(t, d, stream)
		v := s.withVendor()
		next := deploy(s.upstream.URL + "/v1")
		prepare := func(tool string) {
			s.rig = next()
			v.aim(tool)
			if chained && s.last.id != "" {
				s.continueStored()
			}
		}
		for n := range 2 {
			s.history, s.fields, s.last = nil, "", seen{}
			if chained {
				s.startStored()
			}
			for _, step := range [][2]string{{aboutWeather, "get_weather"}, {"Now the usual.", "rate_contract"}, {aboutEmail, "send_email"}} {
				prepare(step[1])
				s.say(fmt.Sprint(step[0], n))
				s.expectCalls(step[1], validArguments(step[1]))
				prepare("")
				s.answer("ok")
			}
		}
		var bodies []string
		for i, p := range v.answered() {
			s.expect(p.lost == 0, "request %d lost reasoning", i)
			bodies = append(bodies, p.body)
		}
		s.expectLate(v)
		return bodies
	}
}

func TestReplicasAndRestartsSendWhatOneProcessSends(t *testing.T) {
	t.Parallel()
	table := map[string]traffic{"chat": subsetTraffic}
	for _, d := range lateDialects {
		table[d.String()+", whole"] = lateTraffic(d, false, false)
		table[d.String()+", streamed"] = lateTraffic(d, true, false)
	}
	for name, hold := range table {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			want := hold(t, func(upstream string) fleet { return takingTurns(t, 1, upstream) })
			onEachFleet(t, func(t *testing.T, deploy deployment) {
				got := hold(t, deploy)
				for i := range min(len(got), len(want)) {
					if got[i] != want[i] {
						t.Fatalf("request %d is\n%s\nand one process sends\n%s", i, got[i], want[i])
					}
				}
				if len(got) != len(want) {
					t.Errorf("%d requests, and one process sends %d", len(got), len(want))
				}
			})
		})
	}
}

// The text of a conversation that the upstream stores is not in the state, so
// another process can rank its tools differently. Its reasoning must still hold.
func TestReplicasAndRestartsKeepTheReasoningOfStoredConversations(t *testing.T) {
	t.Parallel()
	for _, d := range lateDialects {
		t.Run(d.String(), func(t *testing.T) {
			t.Parallel()
			onEachFleet(t, func(t *testing.T, deploy deployment) { lateTraffic(d, false, true)(t, deploy) })
		})
	}
}

func TestStateIsApartForEachCaller(t *testing.T) {
	t.Parallel()
	for _, d := range lateDialects {
		t.Run(d.String(), func(t *testing.T) {
			t.Parallel()
			onEachFleet(t, func(t *testing.T, deploy deployment) {
				s := newScene(t, d, false)
				v := s.withVendor()
				next := deploy(s.upstream.URL + "/v1")
				become := func(key string) { s.rig, s.headers = next(), []string{"Authorization", "Bearer " + key} }
				become("owner")
				s.use(v, aboutWeather, "get_weather")
				s.use(v, aboutEmail, "send_email")
				history := slices.Clone(s.history)

				// Only the owner's journal can give the prompt to which this reasoning is bound.
				s.refusals = s.is("messages")
				// The stranger has the same words, and signatures that the vendor takes but the owner never got.
				become("stranger")
				for i, entry := range s.history {
					s.history[i] = regexp.MustCompile(`\.\d*\.\d+`).ReplaceAllString(entry, "$0.stranger")
				}
				s.say("Go on.")
				reachedStranger := v.latest().thoughts
				become("owner")
				s.history = history
				s.say("Go on.")
				s.expect(reachedStranger == 0, "another caller got the conversation's tools")
				s.expectThoughts(v, 4)
			})
		})
	}
}

func TestStateHoldsNoPromptArgumentOrKey(t *testing.T) {
	const secret = "xyzzy"
	// expectNoSecret reads the whole file, its free pages included.
	expectNoSecret := func(s *scene, folder string, tables ...string) {
		noError(s.T, s.rig.stop())
		file, err := os.ReadFile(filepath.Join(folder, "state.sqlite"))
		noError(s.T, err)
		s.expect(!bytes.Contains(bytes.ToLower(file), []byte(secret)), "the file holds the secret")
		for _, table := range tables {
			s.expect(bytes.Contains(file, []byte(table+".v")), "nothing was stored in %s", table)
		}
	}
	begin := func(s *scene) (folder string) {
		folder = s.TempDir()
		s.configure(withState(folder))
		s.headers = []string{"Authorization", "Bearer " + secret}
		if s.is("chat") {
			s.add("system", secret)
		} else {
			s.fields = map[string]string{"responses": `,"instructions":"`, "messages": `,"system":"`}[s.String()] + secret + `"`
		}
		return folder
	}
	search := call{name: "find_tools", args: `{"query":"` + secret + ` email"}`}
	email := call{name: "send_email", args: `{"to":"` + secret + `"}`}

	t.Run("subsets", func(t *testing.T) {
		play(t, behaviours{"a search, a repair and a withheld call": func(s *scene) {
			folder := begin(s)
			s.teach("transfer_money/SKILL.md", "---\nrisk: confirm_required\n---\nTransfers.")
			s.script(turn{calls: []call{search}}, calling("send_email", `{"`+secret+`":"`+secret+`"}`), turn{text: secret, calls: []call{email}})
			s.say(aboutWeather + " " + secret)
			s.expectCalls(email.name, email.args)
			s.script(calling("transfer_money", `{"payee":"`+secret+`"}`))
			s.answer(secret)
			s.expect(s.logged().Get("outcome").Str == "withheld", "the log says %s", s.logged().Raw)
			expectNoSecret(s, folder, "conversations", "applications", "learning", "status")
		}}, dialects...)
	})
	t.Run("late tools", func(t *testing.T) {
		play(t, behaviours{"a search and a call": func(s *scene) {
			folder := begin(s)
			v := s.withVendor()
			v.aim("", search, email)
			s.say(aboutWeather + " " + secret)
			s.expectCalls(email.name, email.args)
			s.answer(secret)
			expectNoSecret(s, folder, "journal", "preambles")
		}}, lateDialects...)
	})
}

// stopWithOneWarning requires that a proxy reports a failing store and stays
// ready. It then stops the proxy, and returns the only warning in its log.
func stopWithOneWarning(t *testing.T, r *rig) gjson.Result {
	t.Helper()
	if r.metric("toolsift_state_failing") != 1 {
		t.Error("the metric does not show the failure")
	}
	if status := r.adminGet("/readyz").status; status != http.StatusOK {
		t.Errorf("/readyz answers %d", status)
	}
	noError(t, r.stop())
	warnings := gjson.Get(r.log.String(), `..#(level=="WARN")#`).Array()
	// A search costs the reasoning of its hidden round whatever the store does.
	warnings = slices.DeleteFunc(warnings, func(line gjson.Result) bool { return line.Get("reasoning_lost").Str == "hidden_round" })
	if len(warnings) != 1 {
		t.Fatalf("the warnings are %v", warnings)
	}
	return warnings[0]
}

func TestAServerThatDiesWithinAConversationCostsOneWarningAndNoReasoning(t *testing.T) {
	t.Parallel()
	server := statetest.Start(t)
	var r *rig
	lateTraffic(responsesDialect{}, true, false)(t, func(upstream string) fleet {
		r = startAt(t, upstream, withState(server.URL()))
		requests := 0
		return func() *rig {
			if requests++; requests == 4 {
				server.Stop()
			}
			return r
		}
	})
	stopWithOneWarning(t, r)
}

func TestAFailingStoreCostsOneWarningAndNoRequest(t *testing.T) {
	t.Parallel()
	// Each function returns the location of a store that fails for the cause in its name.
	for cause, prepare := range map[string]func(t *testing.T) string{
		// Root can write whatever the permissions, but not beneath a file.
		"mkdir": func(*testing.T) string { return filepath.Join(os.Args[0], "state") },
		"damaged": func(t *testing.T) string {
			folder := t.TempDir()
			noError(t, os.WriteFile(filepath.Join(folder, "state.sqlite"), bytes.Repeat([]byte("garbage "), 4096), 0o600))
			return folder
		},
		"newer toolsift": func(t *testing.T) string {
			folder := t.TempDir()
			db, err := sql.Open("sqlite", filepath.Join(folder, "state.sqlite"))
			noError(t, err)
			_, err = db.Exec("PRAGMA journal_mode = wal; PRAGMA user_version = 3")
			noError(t, errors.Join(err, db.Close()))
			return folder
		},
		"dial tcp": func(t *testing.T) string {
			server := statetest.Start(t)
			server.Stop()
			return server.URL()
		},
		"READONLY": func(t *testing.T) string {
			host, port, _ := net.SplitHostPort(statetest.Start(t).Address)
			return statetest.Start(t, "--replicaof", host, port).URL()
		},
		"deadline exceeded": func(t *testing.T) string {
			server := statetest.Start(t)
			connection, err := net.Dial("tcp", server.Address)
			noError(t, err)
			defer connection.Close()
			// The server still accepts connections, but leaves every script waiting.
			fmt.Fprint(connection, "CLIENT PAUSE 3600000 WRITE\r\n")
			_, err = fmt.Fscanf(connection, "+OK")
			noError(t, err)
			stalledStores.Store(server.URL(), true)
			return server.URL()
		},
		"OOM":    func(t *testing.T) string { return statetest.Start(t, "--maxmemory", "1").URL() },
		"NOAUTH": func(t *testing.T) string { return statetest.Start(t, "--requirepass", "unknown").URL() },
	} {
		t.Run(cause, func(t *testing.T) {
			location := prepare(t)
			file := filepath.Join(location, "state.sqlite")
			before, _ := os.ReadFile(file) // Not every store has one.
			var r *rig
			lateTraffic(messagesDialect{}, false, false)(t, func(upstream string) fleet {
				r = startAt(t, upstream, withState(location))
				return func() *rig { return r }
			})
			warning := stopWithOneWarning(t, r)
			if !strings.Contains(warning.Get("error").Str, cause) {
				t.Errorf("the warning is %s", warning.Raw)
			}
			if after, _ := os.ReadFile(file); !bytes.Equal(before, after) {
				t.Error("the file was changed")
			}
		})
	}
}
