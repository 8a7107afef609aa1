//go:build race

package model

// The race detector makes a history about ten times as slow.
const defaultHistories = 150
