//go:build browser

// Package page_test looks at the built collector's web page in headless Chromium.
package page_test

import (
	"testing"

	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
)

var suite labtest.Suite

func TestMain(m *testing.M) { suite.Main(m) }
