package impls

// Builtin returns a new catalog of the implementations and parts in this module.
func Builtin() Catalog {
	return Catalog{}
}
