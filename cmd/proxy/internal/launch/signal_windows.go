package launch

import (
	"os"
	"syscall"
)

var caughtSignals = []os.Signal{os.Interrupt, syscall.SIGTERM}

// sentByTerminal reports true, since a console sends each of these signals to
// every process that is attached to it.
func sentByTerminal(os.Signal) bool { return true }
