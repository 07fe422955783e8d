// Package statetest runs a real Valkey or Redis server for tests.
package statetest

import (
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// Server is a server on a loopback port, which stops when its test ends.
type Server struct {
	// Address is the server's host and port.
	Address string

	t       testing.TB
	program string
	args    []string
	process *exec.Cmd
}

// Valkey starts an empty server and returns its URL.
func Valkey(t testing.TB) string {
	t.Helper()
	return Start(t).URL()
}

// Start starts an empty server with further arguments, in which $PORT stands
// for its port. If neither valkey-server nor redis-server is installed it skips
// the test, or fails it if TOOLSIFT_TEST_VALKEY is "require".
func Start(t testing.TB, args ...string) *Server {
	t.Helper()
	program, err := exec.LookPath("valkey-server")
	if err != nil {
		program, err = exec.LookPath("redis-server")
	}
	if err != nil && os.Getenv("TOOLSIFT_TEST_VALKEY") == "require" {
		t.Fatal("this test needs valkey-server or redis-server")
	} else if err != nil {
		t.Skip("this test needs valkey-server or redis-server")
	}

	s := &Server{Address: freeAddress(t), t: t, program: program}
	_, port, _ := net.SplitHostPort(s.Address)
	s.args = []string{"--bind", "127.0.0.1", "--port", port, "--save", ""}
	for _, arg := range args {
		s.args = append(s.args, strings.ReplaceAll(arg, "$PORT", port))
	}
	t.Cleanup(s.Stop)
	s.Restart()
	return s
}

// freeAddress returns a loopback address on which nothing listens. Its port is
// below those that systems assign to port 0, so other tests' listeners do not take
// it before the server has started, or while the server is stopped.
func freeAddress(t testing.TB) string {
	t.Helper()
	const firstPort, ports = 10_000, 20_000
	var err error
	for range 100 {
		address := fmt.Sprintf("127.0.0.1:%d", firstPort+rand.IntN(ports))
		var listener net.Listener
		if listener, err = net.Listen("tcp", address); err == nil {
			listener.Close()
			return address
		}
	}
	t.Fatalf("found no free port: %v", err)
	return ""
}

// URL returns the location of a store on the server.
func (s *Server) URL() string { return "valkey://" + s.Address }

// Stop kills the server, which loses all its data.
func (s *Server) Stop() {
	if s.process != nil {
		_ = s.process.Process.Kill()
		_ = s.process.Wait() // It reports the kill.
		s.process = nil
	}
}

// Restart stops the server if it runs, and starts an empty one on the same port.
func (s *Server) Restart() {
	s.t.Helper()
	s.Stop()
	folder := s.t.TempDir()
	logFile := filepath.Join(folder, "log")
	process := exec.Command(s.program, append(s.args, "--dir", folder, "--logfile", logFile)...)
	if err := process.Start(); err != nil {
		s.t.Fatal(err)
	}
	s.process = process
	var log []byte
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		log, _ = os.ReadFile(logFile) // It does not exist at first.
		if strings.Contains(string(log), "Ready to accept connections") {
			return
		}
	}
	s.t.Fatalf("%s did not start:\n%s", s.program, log)
}
