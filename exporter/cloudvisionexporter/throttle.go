package cloudvisionexporter

import (
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"golang.org/x/time/rate"
)

const (
	// failureLogInterval is for a failure that lasts.
	failureLogInterval = time.Minute
	// keyLogInterval and keyLogBurst are for lines that are each about another job or node.
	keyLogInterval = 5 * time.Second
	keyLogBurst    = 10
)

// throttledLog turns the lines that exceed a rate into debug lines.
type throttledLog struct {
	logger     *zap.Logger
	limiter    *rate.Limiter
	suppressed atomic.Int64
}

func newThrottledLog(logger *zap.Logger, interval time.Duration, burst int) *throttledLog {
	// The Collector adds a stack trace to errors, and these are not about the code.
	logger = logger.WithOptions(zap.AddCallerSkip(1), zap.AddStacktrace(zap.DPanicLevel))
	return &throttledLog{logger: logger, limiter: rate.NewLimiter(rate.Every(interval), burst)}
}

// log reports whether the line kept its level.
func (l *throttledLog) log(level zapcore.Level, message string, fields ...zap.Field) bool {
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
