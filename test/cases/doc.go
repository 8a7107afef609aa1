// Package cases plays situations from public reports through the real receivers, processor and exporter, on a fake clock.
// Each test stands for a kind of fault. Names and addresses are made up, and the controllers are played.
package cases
