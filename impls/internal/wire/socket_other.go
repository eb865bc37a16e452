//go:build !linux

package wire

const moreFollows = 0
