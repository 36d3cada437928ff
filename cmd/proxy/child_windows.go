package main

import (
	"os"
	"syscall"
)

var relayedSignals = []os.Signal{os.Interrupt, syscall.SIGTERM}

// sentByTerminal is always true: a console signals every process attached to it.
func sentByTerminal(os.Signal) bool { return true }
