package page

import "strconv"

// lastPage keeps a made-up page number from overflowing a limit.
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

// limit is how many runs to ask the history for, as it takes no offset.
func (p paging) limit(r *request) int { return p.number(r) * p.size }

// pageOf gives the page that is asked for, or the last. Omitted counts further items that were not fetched.
func pageOf[T any](r *request, p paging, items []T, omitted int) paged[T] {
	pages := func(n int) int { return max((n+p.size-1)/p.size, 1) }
	current, last := min(p.number(r), pages(len(items))), pages(len(items)+omitted)
	from, to := (current-1)*p.size, min(current*p.size, len(items))
	result := paged[T]{Items: items[from:to], Pager: pager{From: from + 1, To: to, Total: len(items) + omitted}}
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
