// Package released checks that the present build takes over from a release: it accepts the release's
// configurations, and finishes the work that is in its state files.
//
// Never edit or rewrite what is under testdata: users have those files too. A folder there is named after the
// commit of a release, and holds:
//
//   - config: that commit's otelcol-config.yaml, its examples and, for cbdc37a, every-setting.yaml, which sets
//     every setting of the four components.
//   - outage: the state of a collector that was stopped while CloudVision was down.
//   - dry-run: the state that a dry run left.
//   - history, from dd088c7 on: a state with jobs in flight, its job_history.db, and answers.json, which has
//     what the release said of that history.
//   - history-postgres: the same on PostgreSQL, with dump.sql in place of the three files.
//
// A state is the two bbolt files of file_storage, gzipped, and snapshot.json, which has the time, the cluster's
// objects and what CloudVision held when the collector stopped.
//
// The release's own binary wrote them, against a real API server with the real Job controller; write_test.go
// has the steps. To keep the state of a further release, put its configurations in a new folder and run
//
//	go -C test test -tags writestate -run Write ./released -binary /path/of/its/otelcol-cloudvision -release COMMIT
//
// UIDs and times differ with every run of that, so the new files need expectations of their own.
package released
