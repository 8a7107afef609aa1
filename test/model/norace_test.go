//go:build !race

package model

const defaultHistories = 3000
