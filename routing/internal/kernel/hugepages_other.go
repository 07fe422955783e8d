//go:build !linux

package kernel

func adviseHugePages([]int8) {}
