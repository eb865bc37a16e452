//go:build !amd64 || purego

package table

var (
	sumCached    = sumCachedPortable
	sumAtProbe   = sumAtProbePortable
	placeAtProbe = placeAtProbePortable
)
