// Package throttle keeps a failure of thousands of keys from flooding the log.
package throttle

import (
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"golang.org/x/time/rate"
)

// Log turns the lines that exceed a rate into debug lines.
type Log struct {
	logger     *zap.Logger
	limiter    *rate.Limiter
	suppressed atomic.Int64
}

// NewFailureLog is for a failure that lasts.
func NewFailureLog(logger *zap.Logger) *Log { return newLog(logger, time.Minute, 1) }

// NewKeyLog is for lines that are each about another job or node.
func NewKeyLog(logger *zap.Logger) *Log { return newLog(logger, 5*time.Second, 10) }

func newLog(logger *zap.Logger, interval time.Duration, burst int) *Log {
	// The Collector adds a stack trace to errors, and these are not about the code.
	logger = logger.WithOptions(zap.AddCallerSkip(1), zap.AddStacktrace(zap.DPanicLevel))
	return &Log{logger: logger, limiter: rate.NewLimiter(rate.Every(interval), burst)}
}

// Log reports whether the line kept its level.
func (l *Log) Log(level zapcore.Level, message string, fields ...zap.Field) bool {
	if !l.limiter.Allow() {
		l.suppressed.Add(1)
		l.logger.Debug(message, fields...)
		return false
	}
	if suppressed := l.suppressed.Swap(0); suppressed > 0 {
		fields = append(fields, zap.Int64("similar_lines_at_debug_level", suppressed))
	}
	l.logger.Log(level, message, fields...)
	return true
}
