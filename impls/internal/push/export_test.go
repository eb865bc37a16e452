package push

// StartWithTimeout lets tests see a late peer without a long wait.
var StartWithTimeout = start
