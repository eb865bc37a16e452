package main

import (
	"testing"

	"github.com/shufflebench/shufflebench/impls"
	"github.com/shufflebench/shufflebench/impls/aggregator"
	"github.com/shufflebench/shufflebench/impls/fetcher/netty"
	"github.com/shufflebench/shufflebench/shuffle/shuffletest"
)

func TestResident(t *testing.T) { shuffletest.Run(t, resident) }

func TestMine(t *testing.T) {
	shuffletest.Run(t, impls.Compose("mine", "", mine, netty.Design, aggregator.External))
}
