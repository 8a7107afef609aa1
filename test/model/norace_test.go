//go:build !race

package model

const defaultHistories = 2000
