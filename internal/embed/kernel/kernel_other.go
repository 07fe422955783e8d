//go:build !amd64

package kernel

func accelerated() []routines { return nil }
