package main

import (
	"fmt"
	"io"
	"log"
	"slices"
	"time"
)

// table collects the results, to print as Markdown.
type table struct{ rows [][3]string }

func (t *table) add(measure, result, target string) {
	log.Printf("%s: %s", measure, result)
	t.rows = append(t.rows, [3]string{measure, result, target})
}

func (t *table) print(out io.Writer) {
	rows := append([][3]string{{"Measure", "Result", "Target"}, {"---", "---", "---"}}, t.rows...)
	var widths [3]int
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], len([]rune(cell)))
		}
	}
	fmt.Fprintln(out)
	for _, row := range rows {
		fmt.Fprintf(out, "| %-*s | %-*s | %-*s |\n", widths[0], row[0], widths[1], row[1], widths[2], row[2])
	}
}

func mib(bytes float64) string { return fmt.Sprintf("%.0f MiB", bytes/(1<<20)) }

func seconds(d time.Duration) string { return fmt.Sprintf("%.2f s", d.Seconds()) }

func milliseconds(d time.Duration) string { return fmt.Sprintf("%.1f ms", d.Seconds()*1000) }

func times[T time.Duration | float64](a, b T) string {
	if b <= 0 {
		return "too small to compare"
	}
	return fmt.Sprintf("%.2f×", float64(a)/float64(b))
}

func percentMore[T time.Duration | float64](a, b T) string {
	return fmt.Sprintf("%+.1f%%", 100*(float64(a)/float64(b)-1))
}

func cpuGrowth(full, tenth time.Duration) string {
	return fmt.Sprintf("%s (%s to %s)", times(full, tenth), milliseconds(tenth), milliseconds(full))
}

// growth compares a size with a tenth of it. Both are less what an idle collector uses.
func growth(full, tenth usage) string {
	return fmt.Sprintf("CPU %s (%s to %s), memory %s (%s to %s)", times(full.cpu, tenth.cpu), seconds(tenth.cpu), seconds(full.cpu),
		times(full.peak, tenth.peak), mib(tenth.peak), mib(full.peak))
}

func median[T time.Duration | float64](all []T) T {
	return slices.Sorted(slices.Values(all))[len(all)/2]
}
