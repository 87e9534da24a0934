package activity

import (
	"context"
	"log/slog"

	"github.com/fairlead/fairlead/pkg/finding"
	"github.com/fairlead/fairlead/pkg/serving"
)

// Log writes each record as one line. Users' queries depend on the messages and the field names.
func Log(logger *slog.Logger) Recorder {
	return RecorderFunc(func(r Record) { r.log(logger) })
}

func (c Cluster) log(logger *slog.Logger, level slog.Level, message string, fields ...slog.Attr) {
	fields = append([]slog.Attr{slog.String("cluster", c.Name), slog.Int64("specVersion", c.SpecVersion)}, fields...)
	logger.LogAttrs(context.Background(), level, message, fields...)
}

func (a Action) log(logger *slog.Logger) {
	level, fields := slog.LevelInfo, []slog.Attr{
		slog.String("action", string(a.Change.Verb)), slog.String("resource", a.Change.Resource.String()),
		slog.String("old", a.Change.Old), slog.String("new", a.Change.New), slog.String("result", string(a.Result)),
	}
	if a.Node != "" {
		fields = append(fields, slog.String("node", a.Node), slog.String("reason", a.Reason))
	}
	if a.Result == Failed {
		level, fields = slog.LevelWarn, append(fields, slog.String("error", a.Error))
	}
	if a.Caller != "" {
		fields = append(fields, slog.String("caller", a.Caller))
	}
	a.Cluster.log(logger, level, "action", fields...)
}

var levels = map[finding.Severity]slog.Level{finding.Info: slog.LevelInfo, finding.Warning: slog.LevelWarn, finding.Critical: slog.LevelError}

func (r Finding) log(logger *slog.Logger) {
	f := r.Finding
	r.Cluster.log(logger, levels[f.Severity], "finding", slog.String("code", string(f.Code)), slog.String("severity", string(f.Severity)),
		slog.String("resource", f.Resource.String()), slog.String("cause", f.Cause), slog.String("remedy", f.Remedy))
}

func (s SpecAccepted) log(logger *slog.Logger) {
	s.Cluster.log(logger, slog.LevelInfo, "spec accepted", slog.String("resource", s.Resource.String()))
}

func (v VerdictChanged) log(logger *slog.Logger) {
	level := slog.LevelInfo
	if v.To == serving.Down {
		level = slog.LevelError
	}
	v.Cluster.log(logger, level, "verdict", slog.String("old", string(v.From)), slog.String("new", string(v.To)), slog.String("reason", v.Reason))
}
