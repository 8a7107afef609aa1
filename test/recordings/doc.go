// Package recordings replays what real controllers did through the real receiver, processor and exporter,
// on a fake clock, and judges what CloudVision holds in the end.
//
// # The recordings
//
// JobSet, Kueue, Kubeflow Trainer, training-operator, mpi-operator, LeaderWorkerSet, Volcano, KubeRay and
// Kubernetes' own controllers ran on a real API server. The scheduler, the kubelet and Ray's dashboard were played.
// Each recording is two files in testdata.
//
// NAME.jsonl has one watch event a line: "t", in seconds from started_unix, "type", and either the whole "object",
// or its "uid" and a JSON merge "patch" on its last form.
//
// NAME.expect.json has the story, the versions of Kubernetes and of each controller, and these:
//
//   - started_unix: when the recording began.
//   - collector_down: the spans of "t" in which the collector is stopped.
//   - runs: the right result. Each run has its id, name, kind, last state, and the pods that held NICs.
//     These results are model-labelled. They assume a stability_delay of 2s, and that a run which holds nothing
//     for 20 s goes on.
//
// A run must start exactly when the first of those pods did. A pod that has no NIC but is no helper, such as a Ray
// head, also starts a run: if it started in an earlier second than the others, list it too, without MACs.
//
// # Adding a recording
//
// Put the two files, with a whole object in every event, in a folder, and run
//
//	go -C test test ./recordings -add /absolute/path/of/the/folder
//
// That cuts each recording down, checks that the whole and the cut one cause the same calls to CloudVision,
// and writes it to testdata, where the test finds it. An expectation that is already there is kept.
// cut_test.go lists what is dropped; a rule that reads one of those fields needs a new recording.
package recordings
