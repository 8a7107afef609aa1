//go:build !race

package model

const (
	defaultHistories = 3000
	// job_history doubles the cost of a history, so this adds about a minute on two cores.
	defaultJobHistoryPercent = 25
)
