package push

// StartWithPatience lets tests see a late peer without a long wait.
var StartWithPatience = start
