// Package integration tests single components in the test's own process, against a real API server or real files.
// These tests are not beside their code because the components' module requires neither the lab nor file_storage.
package integration
