// Package launch owns the command that `toolsift run` starts: the variables that
// point it at the proxy, its signals, and its exit status.
package launch

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
)

// These are the statuses that a shell gives a command which it cannot start.
const (
	statusNotExecutable = 126
	statusNotFound      = 127
)

// Run starts a command on toolsift's own standard streams, and returns its exit
// status once it has ended. If a signal ended it, that is 128 plus the signal's
// number. An error says why the command could not be started.
//
// From the call on, the signals that would end toolsift are the command's.
func Run(args, environ []string) (status int, err error) {
	command := exec.Command(args[0], args[1:]...)
	command.Env = environ
	command.Stdin, command.Stdout, command.Stderr = os.Stdin, os.Stdout, os.Stderr

	signals := make(chan os.Signal, 8)
	for _, s := range caughtSignals {
		// A signal that is ignored, as under nohup, must stay so for the command.
		if !signal.Ignored(s) {
			signal.Notify(signals, s)
		}
	}
	defer signal.Stop(signals)

	if err := command.Start(); errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return statusNotFound, fmt.Errorf("%q was not found", args[0])
	} else if err != nil {
		return statusNotExecutable, err
	}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_ = command.Wait() // The outcome is read from ProcessState.
	}()
	for {
		select {
		case s := <-signals:
			if !sentByTerminal(s) {
				_ = command.Process.Signal(s) // It fails only if the command has just ended.
			}
		case <-ended:
			return exitStatus(command.ProcessState), nil
		}
	}
}

func exitStatus(state *os.ProcessState) int {
	if wait, ok := state.Sys().(syscall.WaitStatus); ok && wait.Signaled() {
		return 128 + int(wait.Signal())
	}
	return state.ExitCode()
}
