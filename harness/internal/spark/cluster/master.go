package cluster

import (
	"context"
	"fmt"
	"net"
	"strings"
	"time"
)

// DriverAddress checks that a standalone master answers, which Spark takes a
// minute to find out, and returns this machine's address on the way to it.
func DriverAddress(ctx context.Context, master string) (string, error) {
	list, ok := strings.CutPrefix(master, "spark://")
	if !ok {
		return "", fmt.Errorf("--spark takes a standalone master, such as spark://host:7077, and not %q", master)
	}
	var err error
	// A cluster may have masters on standby.
	for addr := range strings.SplitSeq(list, ",") {
		var conn net.Conn
		if conn, err = (&net.Dialer{Timeout: 10 * time.Second}).DialContext(ctx, "tcp", addr); err == nil {
			return conn.LocalAddr().(*net.TCPAddr).IP.String(), conn.Close()
		}
	}
	return "", fmt.Errorf("cannot reach the Spark master %s; give the URL that its log shows: %w", master, err)
}
