// Package fetcher holds the designs that move blocks between executors, one to
// a folder: oio, nio, netty and stream. Packages wire and blocking are what they
// share. The tests here hold all four to one table of behaviours.
package fetcher
