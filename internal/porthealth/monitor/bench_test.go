package monitor

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/internal/porthealth"
)

// BenchmarkSample reads 8 ports from real files, with every counter of the table. Each has as many statistics as mlx5 with 64 queues.
func BenchmarkSample(b *testing.B) {
	table, err := Counters(nil)
	require.NoError(b, err)
	root := b.TempDir()
	write := func(path, text string) {
		require.NoError(b, os.MkdirAll(filepath.Dir(filepath.Join(root, path)), 0o750))
		require.NoError(b, os.WriteFile(filepath.Join(root, path), []byte(text), 0o600))
	}
	var ports []Port
	for i := range 8 {
		port := Port{Name: fmt.Sprint("rail", i), Driver: "mlx5_core", Device: fmt.Sprint("devices/", i)}
		folders := map[source]string{sourceNet: "class/net/" + port.Name + "/", sourceRDMA: port.Device + "/infiniband/mlx5_0/ports/1/"}
		write(folders[sourceNet]+"operstate", "up")
		for _, counter := range table {
			if folder, isFile := folders[counter.Source]; isFile {
				write(folder+counter.Name, "12345")
			}
		}
		ports = append(ports, port)
	}
	m := New(Hardware{Sysfs: os.DirFS(root), Ethtool: func(string) (map[string]uint64, error) {
		statistics := map[string]uint64{}
		for i := range 5000 {
			statistics[fmt.Sprint("rx", i, "_packets")] = 1
		}
		return statistics, nil
	}}, table, "boot")
	for b.Loop() {
		// A second sample within one second would be skipped.
		m.time = time.Time{}
		m.Sample(ports)
	}
	b.ReportMetric(100*b.Elapsed().Seconds()/float64(b.N)/porthealth.SampleInterval.Seconds(), "%core")
}
