//go:build !amd64 && !arm64

package kernel

func accelerated() []routines { return nil }
