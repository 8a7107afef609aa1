package page

import (
	"context"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

// askPage asks the history for one page of an answer's main list: that which the URL names, or the last.
// itemsIn gives the items of an answer, and the number of those after them.
func askPage[A, T any](ctx context.Context, r *request, p paging,
	ask func(context.Context, fabricapi.Query) (*A, error), query fabricapi.Query, itemsIn func(*A) ([]T, int),
) (*A, paged[T], error) {
	askFor := func(n int) (*A, paged[T], error) {
		query.Limit, query.Offsets.Main = p.size, (n-1)*p.size
		answer, err := ask(ctx, query)
		if err != nil {
			return nil, paged[T]{}, err
		}
		items, omitted := itemsIn(answer)
		return answer, newPage(r, p, n, items, omitted), nil
	}
	answer, page, err := askFor(p.number(r))
	if err != nil || len(page.Items) > 0 || p.number(r) == 1 {
		return answer, page, err
	}
	// An answer from past the end does not say where the end is.
	answer, page, err = askFor(1)
	if last := min(p.lastOf(page.Pager.Total), p.number(r)); err == nil && last > 1 {
		return askFor(last)
	}
	return answer, page, err
}
