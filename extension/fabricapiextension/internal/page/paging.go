package page

import "strconv"

// lastPage keeps a made-up page number from overflowing an offset.
const lastPage = 1 << 20

// paging describes a list that comes in pages.
type paging struct {
	// param has the page's number in a URL, and anchor is the id of the list's section.
	param, anchor string
	size          int
}

// pager is the part of a list that is shown, and the links to the rest.
type pager struct {
	// From and To count from 1, and To is the last that is shown.
	From, To, Total int
	// Pages is empty if the list fits on one.
	Pages          []pageLink
	Previous, Next string
}

type pageLink struct {
	link
	Current bool
	// AfterGap is set if the pages before it are left out.
	AfterGap bool
}

type paged[T any] struct {
	Items []T
	Pager pager
}

func (p paging) number(r *request) int {
	n, _ := strconv.Atoi(r.query.Get(p.param))
	return min(max(n, 1), lastPage)
}

// lastOf gives the number of the last page of so many items.
func (p paging) lastOf(total int) int { return max((total+p.size-1)/p.size, 1) }

// pageOf gives the page that is asked for, or the last.
func pageOf[T any](r *request, p paging, items []T) paged[T] {
	current := min(p.number(r), p.lastOf(len(items)))
	to := min(current*p.size, len(items))
	return newPage(r, p, current, items[(current-1)*p.size:to], len(items)-to)
}

// newPage takes the items of the current page, and the number of those after them.
func newPage[T any](r *request, p paging, current int, items []T, after int) paged[T] {
	before := (current - 1) * p.size
	result := paged[T]{Items: items, Pager: pager{From: before + 1, To: before + len(items), Total: before + len(items) + after}}
	last := max(p.lastOf(result.Pager.Total), current)
	if last == 1 {
		return result
	}
	url := func(n int) string { return r.with(p.param, strconv.Itoa(n)) + "#" + p.anchor }
	shown := 0
	for n := 1; n <= last; n++ {
		if n == 1 || n == last || current-2 <= n && n <= current+2 {
			result.Pager.Pages = append(result.Pager.Pages, pageLink{link{number(n), url(n)}, n == current, n > shown+1})
			shown = n
		}
	}
	if current > 1 {
		result.Pager.Previous = url(current - 1)
	}
	if current < last {
		result.Pager.Next = url(current + 1)
	}
	return result
}

// mapPage turns the items of a page into the rows that show them.
func mapPage[T, Row any](page paged[T], row func(T) Row) paged[Row] {
	rows := make([]Row, len(page.Items))
	for i, item := range page.Items {
		rows[i] = row(item)
	}
	return paged[Row]{rows, page.Pager}
}
