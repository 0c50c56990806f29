package marginal

// StoredTypes yields the name of every registered type.
func StoredTypes(yield func(string) bool) {
	for name := range registrations.Range {
		if !yield(name.(string)) {
			return
		}
	}
}
