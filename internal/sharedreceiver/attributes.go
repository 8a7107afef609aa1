package sharedreceiver

// KnownAttributes gathers the optional attributes of a data point. O is a receiver's own MetricAttributeOption.
type KnownAttributes[O any] []O

// Add leaves out a value that is empty.
func (a *KnownAttributes[O]) Add(option func(string) O, value string) {
	if value != "" {
		*a = append(*a, option(value))
	}
}
