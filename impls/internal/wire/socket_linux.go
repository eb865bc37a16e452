package wire

import "golang.org/x/sys/unix"

// moreFollows keeps a header from leaving, and waking the client, ahead of its body.
const moreFollows = unix.MSG_MORE
