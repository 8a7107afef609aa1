//go:build !postgres

package history_test

const onPostgres = false
