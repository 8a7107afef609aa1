package computejob

import (
	"strings"
	"sync/atomic"

	"go.uber.org/zap"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/cloudvisionexporter/internal/throttle"
	"github.com/fabricjobs/otelcol-cloudvision/internal/setting"
)

// tokenSource gives the token for each call. It is "" where an `auth` extension does that.
type tokenSource struct {
	file string
	last atomic.Pointer[string]
	log  *throttle.Log
}

func newTokenSource(secrets Credentials, logger *zap.Logger) (*tokenSource, error) {
	source := &tokenSource{file: secrets.TokenFile, log: throttle.NewFailureLog(logger)}
	source.last.Store(new(strings.TrimSpace(secrets.Token)))
	return source, source.reload()
}

// current reads the file every time, which costs far less than the call and misses no way of replacing it.
func (s *tokenSource) current() string {
	if err := s.reload(); err != nil {
		s.log.Log(zap.WarnLevel, "Cannot read the token; the last one is used", zap.Error(err))
	}
	return *s.last.Load()
}

func (s *tokenSource) reload() error {
	if s.file == "" {
		return nil
	}
	token, err := setting.ReadToken("token_file", s.file)
	if err != nil {
		return err
	}
	s.last.Store(&token)
	return nil
}
