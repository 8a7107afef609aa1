//go:build race

package model

// The race detector makes a history about ten times as slow, and SQLite, which is translated C, slower still.
const (
	defaultHistories         = 150
	defaultJobHistoryPercent = 20
)
