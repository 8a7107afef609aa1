// Package release has the tests of `make test-dist` and `make test-ocb`. They compile for minutes, and so need the build tag release.
package release
