package hipgo

import (
	"log/slog"
	"os"
	"sync"
)

// Logger returns the logger of hipgo and the layers above it.
//
// It writes to standard error from the level that SHALE_LOG names: debug,
// info, warn or error. Any other value means debug. Without SHALE_LOG it is
// [slog.Default], to which shale sends warnings and debug records only.
func Logger() *slog.Logger {
	if logger := environmentLogger(); logger != nil {
		return logger
	}
	return slog.Default()
}

var environmentLogger = sync.OnceValue(func() *slog.Logger {
	name := os.Getenv("SHALE_LOG")
	if name == "" {
		return nil
	}
	var level slog.Level
	if level.UnmarshalText([]byte(name)) != nil {
		level = slog.LevelDebug
	}
	return slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: level}))
})
