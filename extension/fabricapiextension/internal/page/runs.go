package page

import (
	"context"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

// askRuns asks the history for one page of runs: that which the URL names, or the last.
// runsIn gives the runs of an answer, and the number of those after them.
func askRuns[A, T any](ctx context.Context, r *request, p paging,
	ask func(context.Context, fabricapi.Query) (*A, error), query fabricapi.Query, runsIn func(*A) ([]T, int),
) (*A, paged[T], error) {
	askPage := func(n int) (*A, paged[T], error) {
		query.Limit, query.Offsets.Runs = p.size, (n-1)*p.size
		answer, err := ask(ctx, query)
		if err != nil {
			return nil, paged[T]{}, err
		}
		runs, omitted := runsIn(answer)
		return answer, newPage(r, p, n, runs, omitted), nil
	}
	answer, page, err := askPage(p.number(r))
	if err != nil || len(page.Items) > 0 || p.number(r) == 1 {
		return answer, page, err
	}
	// An answer from past the end does not say where the end is.
	answer, page, err = askPage(1)
	if last := min(p.lastOf(page.Pager.Total), p.number(r)); err == nil && last > 1 {
		return askPage(last)
	}
	return answer, page, err
}
